"""Self-contained pages. They hold no script, and their policy forbids any request."""

from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, **values: object) -> str:
    pages = Environment(
        loader=PackageLoader("graphward.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template(template).render(version=version("graphward"), **values)

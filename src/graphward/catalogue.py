"""How attacks, defenses, models and datasets declare themselves and are found by name."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from graphward.errors import InputError, Unsupported, unknown
from graphward.plugins import imported
from graphward.settings import Settings


class Entry(Settings):
    """Something with a name and settings. `list`, `--set` and the docs derive from this."""

    name: ClassVar[str]
    tasks: ClassVar[tuple[str, ...]] = ("node", "graph", "link")
    paper: ClassVar[str] = ""
    fidelity: ClassVar[str] = ""
    """Whether it follows its source or is a reconstruction, with every departure."""
    task_defaults: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Defaults that differ on some task."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def record(self) -> dict[str, Any]:
        """Its name and settings, as plain data."""
        return {"name": self.name, **self.plain()}

    @classmethod
    def describe(cls) -> dict[str, Any]:
        return {
            "name": cls.name,
            "tasks": list(cls.tasks),
            "summary": inspect.cleandoc(cls.__doc__ or "").partition("\n")[0],
            "paper": cls.paper,
            "fidelity": cls.fidelity,
            "settings": {
                key: {"default": field.default, "description": field.description or ""}
                for key, field in cls.model_fields.items()
            },
            "task_defaults": dict(cls.task_defaults),
        }


class Catalogue[E: Entry]:
    """The built-in entries of one kind. A name may have a form of its own for each task."""

    def __init__(self, kind: str, base: type[Entry], *entries: type[E]) -> None:
        self.kind = kind
        self.base = base
        self.entries = {e.name: [o for o in entries if o.name == e.name] for e in entries}

    def __iter__(self) -> Iterator[type[E]]:
        return (form for forms in self.entries.values() for form in forms)

    def __getitem__(self, name: str) -> type[E]:
        return self.forms(name)[0]

    def forms(self, name: str) -> list[type[E]]:
        if name.lower() not in self.entries:
            raise unknown(self.kind, name, self.entries)
        return self.entries[name.lower()]

    def describe(self, name: str) -> dict[str, Any]:
        """One description for all its forms. Where they differ, each part says whose it is."""
        first, *others = forms = [form.describe() for form in self.forms(name)]
        if not others:
            return first
        whose = {f"{' and '.join(form['tasks']).capitalize()} task": form for form in forms}
        merged: dict[str, Any] = first | {
            "tasks": [task for form in forms for task in form["tasks"]]
        }
        for key in ("summary", "fidelity"):
            merged[key] = " ".join(f"{label}: {form[key]}" for label, form in whose.items())
        merged["settings"], merged["task_defaults"] = {}, {}
        for label, form in whose.items():
            for key, setting in form["settings"].items():
                known = merged["settings"].setdefault(key, setting | {"description": ""})
                known["description"] += f"{' ' * bool(known['description'])}{label}: "
                known["description"] += setting["description"]
                for task in form["tasks"] if known["default"] != setting["default"] else ():
                    merged["task_defaults"].setdefault(task, {})[key] = setting["default"]
        return merged

    def find(self, choice: str | E | type[E], task: str) -> type[E]:
        """The class behind a name, `package.module:Class`, or a user's own class or object."""
        named = isinstance(choice, str) and ":" not in choice
        found: Any = self._resolved(choice)
        own: Any = found if isinstance(found, type) else type(found)
        forms: list[type[E]] = self.forms(found) if named else [own]
        if not issubclass(forms[0], self.base):
            raise InputError(
                f"{self.kind} must be a name or a subclass of graphward.{self.base.__name__},"
                f" not {choice!r}."
            )
        if missing := ", ".join(sorted(forms[0].__abstractmethods__)):
            raise InputError(f'{self.kind} "{forms[0].name}" lacks the method {missing}.')
        for form in forms:
            if task in form.tasks:
                return form
        fitting = ", ".join(other.name for other in self if task in other.tasks)
        raise Unsupported(
            f'{self.kind} "{forms[0].name}" does not work on the {task} task.'
            f" Choose from: {fitting}."
        )

    def configure(
        self,
        choice: str | E | type[E],
        task: str,
        overrides: Mapping[str, Any],
        defaults: Mapping[str, Any] | None = None,
        section: str | None = None,
    ) -> E:
        """With `overrides` applied, and checked against the task."""
        entry, given = self.find(choice, task), self._resolved(choice)
        chosen = {}
        if isinstance(given, Entry):
            chosen = {key: getattr(given, key) for key in given.model_fields_set}
        known = {k: value for k, value in (defaults or {}).items() if k in entry.model_fields}
        return entry.parse(
            section or self.kind,
            {**known, **entry.task_defaults.get(task, {}), **chosen, **overrides},
        )

    @staticmethod
    def _resolved(choice: object) -> object:
        return imported(choice) if isinstance(choice, str) and ":" in choice else choice

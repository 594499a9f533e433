"""How attacks, defenses, models and datasets declare themselves and are found by name."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Generic, TypeVar

from graphward.errors import InputError, unknown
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


E = TypeVar("E", bound=Entry)


class Catalogue(Generic[E]):
    """The built-in entries of one kind."""

    def __init__(self, kind: str, base: type[Entry], *entries: type[E]) -> None:
        self.kind = kind
        self.base = base
        self.entries = {entry.name: entry for entry in entries}

    def __iter__(self) -> Iterator[type[E]]:
        return iter(self.entries.values())

    def __getitem__(self, name: str) -> type[E]:
        if name.lower() not in self.entries:
            raise unknown(self.kind, name, self.entries)
        return self.entries[name.lower()]

    def configure(
        self,
        choice: str | E,
        task: str,
        overrides: Mapping[str, Any],
        defaults: Mapping[str, Any] | None = None,
        section: str | None = None,
    ) -> E:
        """A name or a user's own object, with `overrides` applied, checked against the task."""
        if isinstance(choice, str):
            entry, chosen = self[choice], {}
        elif isinstance(choice, self.base):
            entry = type(choice)
            chosen = {key: getattr(choice, key) for key in choice.model_fields_set}
        else:
            raise InputError(
                f"{self.kind} must be a name or an instance of graphward.{self.base.__name__},"
                f" not {choice!r}."
            )
        if task not in entry.tasks:
            fitting = ", ".join(other.name for other in self if task in other.tasks)
            raise InputError(
                f'{self.kind} "{entry.name}" does not work on the {task} task.'
                f" Choose from: {fitting}."
            )
        known = {k: value for k, value in (defaults or {}).items() if k in entry.model_fields}
        return entry.parse(
            section or self.kind,
            {**known, **entry.task_defaults.get(task, {}), **chosen, **overrides},
        )

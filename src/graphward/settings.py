"""Frozen, validated settings, and errors that name the one at fault."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from graphward.errors import InputError, unknown

SECTIONS = (
    "dataset", "split", "degrade", "threat", "attack", "surrogate", "model", "train", "defense",
    "evaluation",
)  # fmt: skip
Sections = dict[str, dict[str, Any]]


class Settings(BaseModel):
    """One section of `--set section.key=value`. A field's docstring is its description."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        ser_json_inf_nan="strings",
    )

    @classmethod
    def parse(cls, section: str, values: Mapping[str, Any]) -> Self:
        """Build from values that may be text, as the command line gives them."""
        values = {key.lower(): value for key, value in values.items()}
        for key in values.keys() - cls.model_fields.keys():
            if not cls.model_fields:
                raise InputError(f"{section}.{key}: this {section} has no settings.")
            raise unknown(
                "setting", f"{section}.{key}", (f"{section}.{k}" for k in cls.model_fields)
            )
        try:
            return cls.model_validate({k: cls._read(k, value) for k, value in values.items()})
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ")
            where = f"{section}.{first['loc'][0]}={first['input']}" if first["loc"] else section
            raise InputError(f"{where}: {reason[0].lower()}{reason[1:]}.") from error

    def plain(self) -> dict[str, Any]:
        """As JSON can hold it."""
        return {k: str(v) if v == math.inf else v for k, v in self.model_dump(mode="json").items()}

    def changed(self, **values: Any) -> Self:
        return self.model_validate(dict(self) | values)

    @classmethod
    def _read(cls, key: str, value: Any) -> Any:
        optional = type(None) in get_args(cls.model_fields[key].annotation)
        return None if optional and str(value).lower() in ("none", "null") else value


def by_section(
    settings: Mapping[str, Any] | None,
    allowed: Iterable[str] = SECTIONS,
    reading: Mapping[str, Any] | None = None,
) -> Sections:
    """`{"model.hidden": 64}` → `{"model": {"hidden": 64}, ...}`. `reading` joins `dataset`."""
    sections: Sections = {name: {} for name in allowed}
    sections["dataset"] = {
        key: value for key, value in (reading or {}).items() if value is not None
    }
    for path, value in (settings or {}).items():
        section, _, key = path.strip().replace("-", "_").partition(".")
        if not key:
            raise InputError(f'setting "{path}" needs a section, as in model.hidden=64.')
        if section.lower() not in sections:
            raise unknown("section", section, sections)
        if key in sections[section.lower()]:
            raise InputError(f"{section}.{key} is given twice.")
        sections[section.lower()][key] = value
    return sections

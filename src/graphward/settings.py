"""Frozen, validated settings, and errors that name the one at fault."""

from collections.abc import Mapping
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from graphward.errors import InputError, unknown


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

    def changed(self, **values: Any) -> Self:
        return self.model_validate(dict(self) | values)

    @classmethod
    def _read(cls, key: str, value: Any) -> Any:
        optional = type(None) in get_args(cls.model_fields[key].annotation)
        return None if optional and str(value).lower() in ("none", "null") else value

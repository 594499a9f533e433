"""How columns became features. It is saved with a model, so that later data is read alike."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class Step(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    column: str


class Scaled(Step):
    """One feature: `(value − centre) / spread`."""

    kind: Literal["scaled"] = "scaled"
    centre: float
    spread: float = Field(gt=0)
    mean: float
    """Stands in for a missing value, if the user allows."""
    commas: bool = False
    """Whether the column had decimal commas, which decides what a later `1.234` means."""


class OneHot(Step):
    """A feature for each value. A value that is not among them sets none."""

    kind: Literal["one-hot"] = "one-hot"
    values: list[str]


class Encoding(BaseModel):
    model_config = ConfigDict(frozen=True)

    steps: list[Annotated[Scaled | OneHot, Field(discriminator="kind")]] = []
    tokens: list[str] | None = None
    """After the columns, a feature for each of these ids in a JSON file's lists."""

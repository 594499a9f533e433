"""A trigger as graphward saves it."""

from typing import Any

import torch

from graphward.attacks.adaptive_graphs import SearchedTrigger
from graphward.attacks.eba import ExplainedFeatures
from graphward.attacks.gta import AdaptiveTrigger
from graphward.attacks.mia import ExplainedTrigger
from graphward.attacks.ops_gfs import WaveTrigger
from graphward.attacks.sclba import TypeTrigger
from graphward.attacks.trap import FlipTrigger
from graphward.attacks.uat import PatchTrigger
from graphward.data.dataset import Label
from graphward.errors import InputError
from graphward.models.choice import ModelLike
from graphward.models.model import Model
from graphward.models.weights import check_weights
from graphward.saved.models import rebuilt
from graphward.storage import Document, Folder
from graphward.tasks.samples import Samples
from graphward.training.seeds import CPU
from graphward.triggers.bridge import Bridge
from graphward.triggers.generator import Generator, PlainGenerator
from graphward.triggers.overwriting import FixedFeatures
from graphward.triggers.spread import Spread
from graphward.triggers.trigger import FixedTrigger, Trigger

KINDS: dict[str, type[Trigger]] = {
    "fixed": FixedTrigger,
    "generator": Generator,
    "plain-generator": PlainGenerator,
    "fixed-features": FixedFeatures,
    "explained-features": ExplainedFeatures,
    "explained": ExplainedTrigger,
    "adaptive": AdaptiveTrigger,
    "flips": FlipTrigger,
    "type": TypeTrigger,
    "wave": WaveTrigger,
    "patch": PatchTrigger,
    "bridge": Bridge,
    "spread": Spread,
    "searched": SearchedTrigger,
}


class SavedTrigger(Document):
    """Its tensors are the trigger's state dict."""

    stem = "trigger"

    kind: str
    """One of `KINDS`, or `own`."""
    arguments: dict[str, Any]
    surrogate: dict[str, Any]
    target: Label
    poisoned: list[Label]
    """The ids of the saved data's records that host a trigger or are part of one."""

    def restore(self, folder: Folder, data: Samples, surrogate: ModelLike | None) -> Trigger:
        path = self.path(folder)
        if self.kind not in KINDS:
            raise InputError(
                f"{path}: the trigger is of your own class. Load {path.stem}.safetensors into one,"
                " and pass that as `trigger`."
            )

        def build() -> Model:
            with torch.device(CPU if surrogate else "meta"):
                return rebuilt(self.surrogate, data.task.name, surrogate).build(data)

        try:
            with torch.device("meta"):  # Sizes in the file cost nothing until they are checked.
                trigger = KINDS[self.kind].blank(self.arguments, build)
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{path}: its arguments are damaged ({error!r}).") from error
        trigger.load_state_dict(
            check_weights(trigger, self.tensors(folder), str(path)), assign=True
        )
        return trigger.to(data.y.device).eval()


def kind_of(trigger: Trigger) -> str:
    return next((name for name, kind in KINDS.items() if type(trigger) is kind), "own")

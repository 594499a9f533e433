"""One of Ward's guards as graphward saves it."""

from typing import Any, Literal, Self

import torch

from graphward.defenses.defense import Guard
from graphward.defenses.ward.edit_guard import EditGuard
from graphward.defenses.ward.row_guard import RowGuard
from graphward.errors import InputError
from graphward.models.weights import check_weights
from graphward.storage import Document, Folder

KINDS: dict[str, type[RowGuard | EditGuard]] = {"rows": RowGuard, "edits": EditGuard}


class SavedGuard(Document):
    """Its tensors are the guard's state dict."""

    stem = "guard"

    kind: Literal["rows", "edits"]
    arguments: dict[str, Any]

    @classmethod
    def of(cls, guard: Guard) -> Self:
        assert isinstance(guard, RowGuard | EditGuard)
        kind = next(name for name, each in KINDS.items() if type(guard) is each)
        return cls.model_validate({"kind": kind, "arguments": guard.arguments()})

    def restore(self, folder: Folder, width: int, device: torch.device) -> Guard:
        path, state = self.path(folder), self.tensors(folder)
        columns = [tensor for key, tensor in state.items() if key.endswith(".columns")]
        try:
            if self.arguments["width"] != width or any(
                ((c < 0) | (c >= width)).any() for c in columns
            ):
                raise TypeError(f"the model has {width} features")
            with torch.device("meta"):  # Sizes in the file cost nothing until they are checked.
                guard = KINDS[self.kind](**self.arguments)
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{path}: its arguments are damaged ({error!r}).") from error
        state = check_weights(guard, state, str(path))
        guard.to_empty(device=device).load_state_dict(state)
        return guard.eval()

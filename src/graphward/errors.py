"""The errors that graphward raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A name, setting or file that cannot be used. The message says what to do instead."""


class Unsupported(InputError):  # noqa: N818
    """Choices that are each valid, and do not go together. A sweep skips such a pairing."""


class WriteError(OSError):
    """A result could not be saved, as on a full disk. The message says what to do."""


class ThreatError(RuntimeError):
    """An attack did something that its threat model forbids."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name outside `choices`, with the nearest one if any is near."""
    names = list(choices)
    nearest = get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f'; did you mean "{nearest[0]}"?' if nearest else "."
    return InputError(f'no {kind} "{name}"{hint} Choose from: {", ".join(names)}.')

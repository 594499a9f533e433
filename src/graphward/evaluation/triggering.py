"""Trigger each test sample as if it were the only one."""

from collections.abc import Iterator

from graphward.evaluation.threat import check_edit
from graphward.tasks.samples import Samples
from graphward.triggers.access import Access
from graphward.triggers.trigger import Trigger


def triggered(probes: Samples, trigger: Trigger, access: Access, depth: int) -> Iterator[Samples]:
    """The probes in order, a chunk at a time, exact for any predictor of at most this depth."""
    for chunk in probes.chunks(max(1, depth // 2) + 1):
        isolated = chunk.isolated(depth)
        edit = trigger.edit(isolated)
        check_edit(edit, isolated, access)
        yield isolated.edited(edit)

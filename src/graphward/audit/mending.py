"""Train the repaired model, and measure it beside the one that it replaces."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from graphward.audit.evidence import Evidence
from graphward.data.dataset import PARTS, UNLABELLED
from graphward.defenses.defense import Guarded
from graphward.defenses.ward.ward import Mending, Train
from graphward.errors import InputError
from graphward.evaluation.metrics import share
from graphward.models.model import Model, Predictor
from graphward.saved.audits import Quality
from graphward.tasks.samples import Samples
from graphward.tasks.split import SplitSettings
from graphward.training.seeds import seeded

HELD_OUT = 0.2


class Outcome(NamedTuple):
    mended: Mending
    before: Quality
    after: Quality
    measured_on: str


@dataclass(frozen=True)
class Job:
    evidence: Evidence
    kept: Model | None
    """A model to guard as it is."""

    def done(self) -> Outcome:
        """If the user held no samples out, a twin is measured, so that no label goes to waste."""
        subject, task = self.evidence.subject, self.evidence.subject.data.task
        data, own = self._own_split()
        test = self._untouched(self._drawn(data) if own is None else own)
        visible = task.hiding(data, test)
        old = subject.given or self._trained(visible)
        mended = self._mended(visible, None if subject.given else old)
        samples, new = subject.data[test].on(visible.graph), Guarded(mended.model, mended.guard)
        qualities = self._quality(old, samples), self._quality(new, samples)
        if own is not None:
            return Outcome(mended, *qualities, f"{len(test):,} samples that your split holds out")
        where = "samples" if self.kept else "samples, with a twin that did not learn them"
        return Outcome(self._mended(data, None), *qualities, f"{len(test):,} {where}")

    def _own_split(self) -> tuple[Samples, Tensor | None]:
        """The data with only the labels that the user means to train on, and some that are not."""
        subject = self.evidence.subject
        data, parts = subject.data, subject.dataset.parts
        if parts is None or data.task.arity > 1:
            return data, None
        rest, train, validation, trusted, test = (
            ((parts.to(subject.device) == part) & (data.y != UNLABELLED)).nonzero().squeeze(1)
            for part in range(-1, len(PARTS))
        )
        held = [test, validation, *([rest] if len(train) else [])]
        if len(train) + len(rest) + len(trusted) < 2:
            raise InputError(f"{subject.dataset.name}: its split leaves no labels to train on.")
        return data.task.hiding(data, torch.cat(held)), next(filter(len, held), None)

    def _drawn(self, data: Samples) -> Tensor:
        subject, known = self.evidence.subject, (data.y != UNLABELLED).nonzero().squeeze(1)
        if len(known) < 2 / HELD_OUT:
            raise InputError(f"{subject.dataset.name}: {len(known)} labels are too few to repair.")
        with seeded(subject.seed, "split", subject.device):
            return known[SplitSettings(test=HELD_OUT).draw(data.y[known]).test]

    def _untouched(self, samples: Tensor) -> Tensor:
        """Without the suspects and their hosts, whose labels may be false, if that leaves any."""
        data, found = self.evidence.subject.data, self.evidence.found
        touched = found.suspects | found.mask(finding.hosts for finding in found.findings)
        marks = data.anchors.pool(touched[data.task.record_of(data)].float().unsqueeze(1))
        untouched = samples[marks[samples, 0] == 0]
        return untouched if len(untouched) else samples

    def _trained(self, data: Samples) -> Model:
        subject = self.evidence.subject
        with seeded(subject.seed, "train", subject.device):
            return subject.train(data)

    def _mended(self, data: Samples, plain: Model | None) -> Mending:
        """`plain` has been trained on the data as it is."""
        subject, found = self.evidence.subject, self.evidence.found
        ready = self.kept or (None if subject.ward.retrains(found) else plain)
        train: Train = self._trained if ready is None else lambda _: ready
        with seeded(subject.seed, "mend", subject.device):
            return subject.ward.mend(data, subject.trusted, found, train)

    def _quality(self, model: Predictor, samples: Samples) -> Quality:
        hits, classes = model.predict(samples) == samples.y, self.evidence.subject.classes
        recall = {str(label): share(hits[samples.y == c]) for c, label in enumerate(classes)}
        return Quality(accuracy=share(hits) or 0, recall=recall)

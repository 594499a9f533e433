"""Cleaned data, and a model that is trained on it and guarded."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from graphward.audit.evidence import Evidence
from graphward.audit.subject import Subject, Trusted
from graphward.data.dataset import UNLABELLED
from graphward.data.sources import DataLike
from graphward.data.writing.cleaned import Removal, write_cleaned
from graphward.defenses.defense import Guarded
from graphward.defenses.ward.ward import Mending, Train
from graphward.errors import InputError
from graphward.evaluation.metrics import share
from graphward.models.choice import ModelLike
from graphward.models.model import Model, Predictor
from graphward.progress import Progress, reporting
from graphward.saved.audits import Change, Quality, Repair
from graphward.saved.guards import SavedGuard
from graphward.saved.models import SavedModel
from graphward.saved.module import GuardedModule
from graphward.storage import Folder, claim, write_text
from graphward.tasks.samples import Samples
from graphward.tasks.split import SplitSettings
from graphward.training.seeds import seeded

HELD_OUT = 0.2
WORRYING_LOSS = 0.02
RELABELLED = "hosts a trigger, and without it does not look like its class"


def repair(
    data: DataLike,
    model: ModelLike | Folder | None = None,
    *,
    weights: Folder | None = None,
    keep_weights: bool = False,
    trusted: Trusted | None = None,
    task: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "cpu",
    out: Folder | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> GuardedModule:
    """Remove what `scan` finds, train a model on the rest, and put a guard in front of it.

    The arguments are those of `scan`. The module's `report` says what changed.

    Args:
        keep_weights: Guard the given model as it is. By default it is trained afresh, since a
            backdoor in its weights cannot be ruled out.
        out: A folder for the cleaned data, `changes.csv`, `repair.json`, the model and its guard.
    """
    subject = Subject.of(data, model, weights, trusted, task, settings, options, seed, device)
    if keep_weights and subject.given is None:
        raise InputError("--keep-weights needs a trained model: a folder, a module or --weights.")
    folder = None if out is None else Repair.path(out).parent
    for path in _outputs(folder) if folder else ():
        claim(path)
    with reporting(progress):
        job = Job(evidence := Evidence(subject), subject.given if keep_weights else None)
        judgement, (mended, before, after, where) = evidence.judgement(), job.done()

    found = evidence.found
    removal = Removal(found.suspects.cpu(), (mended.mislabelled & ~found.suspects).cpu())
    files = []
    if folder:
        files = write_cleaned(data, subject.located, subject.dataset, removal, folder / "cleaned")
    guarded = GuardedModule(mended.model, mended.guard, subject.data, subject.dataset.directed)
    guarded.report = Repair(
        data=judgement,
        changes=list(_changes(evidence, removal)),
        retrained=not keep_weights,
        before=before,
        after=after,
        measured_on=where,
        files=list(map(str, files)),
        warnings=[*subject.warnings(), *job.warnings(before, after)],
        settings=subject.describe(),
    )
    if folder:
        _save(subject, mended, guarded.report, folder)
    return guarded


@dataclass(frozen=True)
class Job:
    evidence: Evidence
    kept: Model | None

    def done(self) -> tuple[Mending, Quality, Quality, str]:
        """Without a split of the user's, a twin is measured, so that no label goes to waste."""
        subject, data = self.evidence.subject, self.evidence.subject.data
        hidden, test, own = self._held_out()
        visible = data.task.hiding(data, hidden)
        old = subject.given or self._trained(visible)
        mended = self._mended(visible, None if subject.given else old)
        samples = data[test].on(visible.graph)
        before, after = (
            self._quality(m, samples) for m in (old, Guarded(mended.model, mended.guard))
        )
        if own:
            return mended, before, after, f"the {len(test):,} test samples of the data's own split"
        where = f"{len(test):,} samples that were held out"
        where += "" if self.kept else " of a twin; the saved model is trained on all"
        return self._mended(data, None), before, after, where

    def warnings(self, before: Quality, after: Quality) -> Iterator[str]:
        given = self.evidence.subject.given
        if self.kept:
            yield "The weights were kept, so any backdoor is still in them, behind the guard."
        elif given and after.accuracy < before.accuracy - WORRYING_LOSS:
            yield (
                "The given model scores higher, but may have been trained on these samples."
                " --set train.KEY changes the new one's training; --keep-weights keeps the old one."
            )

    def _held_out(self) -> tuple[Tensor, Tensor, bool]:
        """The samples not to train on; those to measure on; and whether the user chose them."""
        subject, found = self.evidence.subject, self.evidence.found
        data, parts = subject.data, subject.dataset.parts
        touched = found.suspects | found.mask(finding.hosts for finding in found.findings)
        marks = touched[data.task.record_of(data)].float().unsqueeze(1)
        known = (data.y != UNLABELLED).nonzero().squeeze(1)
        own = parts is not None and data.task.arity == 1
        given = parts.to(subject.device)[known] if own and parts is not None else None
        with seeded(subject.seed, "split", subject.device):
            drawn = SplitSettings(test=HELD_OUT).draw(data.y[known], given)
        test = known[drawn.test]
        untouched = test[data.anchors.pool(marks)[test, 0] == 0]
        test = untouched if len(untouched) else test
        learned = known[torch.cat([drawn.train, drawn.trusted])]
        return known[~torch.isin(known, learned)] if own else test, test, own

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


def _changes(evidence: Evidence, removal: Removal) -> Iterator[Change]:
    dataset = evidence.subject.dataset
    labels = [*dataset.classes, None]
    had = dict(zip(dataset.names, (labels[y] for y in dataset.y.tolist()), strict=True))
    for each in evidence.suspects():
        yield Change(id=each.id, change="removed", label=had[each.id], reason=each.reason)
    for record in removal.unlabelled.nonzero().squeeze(1).tolist():
        name = dataset.names[record]
        yield Change(id=name, change="unlabelled", label=had[name], reason=RELABELLED)


def _outputs(folder: Path) -> Iterator[Path]:
    yield from (folder / name for name in ("cleaned", "changes.csv"))
    yield Repair.path(folder)
    for document in (SavedModel.path(folder), SavedGuard.path(folder)):
        yield from (document, document.with_suffix(".safetensors"))


def _save(subject: Subject, mended: Mending, report: Repair, folder: Path) -> None:
    task, architecture = subject.data.task.name, subject.train.architecture
    saved = SavedModel.of(task, architecture, subject.located, subject.dataset)
    SavedGuard.of(mended.guard).save(folder, mended.guard.state_dict())
    saved.model_copy(update={"guarded": True}).save(folder, mended.model.core.state_dict())
    write_text(folder / "changes.csv", report.csv())
    report.save(folder)

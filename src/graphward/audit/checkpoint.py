"""Judge a model that was trained elsewhere, beside references trained on the data."""

from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from graphward.audit.evidence import Evidence
from graphward.audit.subject import Subject
from graphward.audit.suspicion import stock_triggers, unexplained_rows
from graphward.data.dataset import UNLABELLED
from graphward.defenses.ward.finding import FANOUT
from graphward.evaluation.soundness import mismatch
from graphward.models.model import Model
from graphward.progress import track
from graphward.saved.audits import Graft, Judgement
from graphward.tasks.samples import Samples
from graphward.training.seeds import seeded

REFERENCES = 3
MIN_LABELLED = 100
SHOWN = 0.7
"""The share of the labels that each reference learns from, so that they differ as others' would."""
PROBES = 256
MIN_LEAD = 0.5
"""How much more of the other classes a trigger must flip on the model than on any reference."""
SHOWN_GRAFTS = 3
FOUND = "the triggers that were found in the data"
NO_PROOF = (
    "That does not make it clean: these tests miss most backdoors whose trigger is not in the data."
    " `graphward repair` trains a model that cannot have inherited one."
)


def judge_model(evidence: Evidence) -> Judgement | None:
    """Never `clean`: no test that we know of earns that word."""
    subject = evidence.subject
    if (given := subject.given) is None:
        return None
    if subject.misfit:
        return Judgement(verdict="inconclusive", reason=f"{subject.misfit}.")
    for finding in evidence.found.findings:
        if (tried := evidence.tried(finding, given)).works:
            return _accused(
                [evidence.graft(finding, tried)], "The trigger found in the data", [FOUND]
            )
    if subject.data.task.arity > 1:
        reason = "A link model is tried only with triggers found in the data, and none works on it."
        return Judgement(verdict="inconclusive", reason=reason, tested=[FOUND])
    if (labelled := len(subject.data.labelled)) < MIN_LABELLED:
        reason = f"{labelled} labels are too few to train models to compare it with; it takes"
        return Judgement(verdict="inconclusive", reason=f"{reason} {MIN_LABELLED}.")
    with seeded(subject.seed, "references", subject.device):
        references = list(trained_references(subject, evidence.found.suspects))
    return compared(subject, references)


def trained_references(subject: Subject, suspects: Tensor) -> Iterator[Model]:
    data = subject.data.without(suspects)
    for _ in track(range(REFERENCES), "Training references"):
        hidden = torch.randperm(len(data))[round(SHOWN * len(data)) :]
        yield subject.train(data.task.hiding(data, hidden)).requires_grad_(False)


def compared(subject: Subject, references: Sequence[Model]) -> Judgement:
    assert subject.given is not None
    data = subject.data.labelled
    if any(next(mismatch(each.predict(data), data.y), None) for each in references):
        reason = "Models to compare it with learned nothing from the data. Try --set train.epochs."
        return Judgement(verdict="inconclusive", reason=reason)
    with seeded(subject.seed, "candidates", subject.device):
        leads = sorted(_leads(subject, subject.given, references), key=lambda each: -each[0])
    grafts = [graft for _, graft in leads[:SHOWN_GRAFTS]]
    kind = "dense rewirings" if subject.data.task.batched else "favoured features"
    tested = [f"{kind} that flip the model, and not {len(references)} trained on the data"]
    if leads and leads[0][0] >= MIN_LEAD:
        return _accused(grafts, f"A trigger of {grafts[0].what}", tested)
    reason = f"No trigger that was tried sets it apart from models trained on the data. {NO_PROOF}"
    return Judgement(verdict="inconclusive", reason=reason, tested=tested, grafts=grafts)


def _leads(
    subject: Subject, given: Model, references: Sequence[Model]
) -> Iterator[tuple[float, Graft]]:
    data, models = subject.data, [given, *references]
    known = (data.y != UNLABELLED).nonzero().squeeze(1)
    evenly = 1 / data.y[known].bincount()[data.y[known]]
    probes = data[known[torch.multinomial(evenly, min(PROBES, len(known)))]]
    probes = probes.copies(given.depth, None if data.task.batched else FANOUT)
    before = _rates(models, probes)
    batched = data.task.batched
    for each in stock_triggers(data) if batched else unexplained_rows(given, references, data):
        after = _rates(models, probes.edited(each.trigger.edit(probes)))
        gains = ((after - before) / (1 - before).clamp_min(0.25)).relu()
        leads = torch.minimum(gains[0] - gains[1:].amax(dim=0), after[0] - after[1:].amax(dim=0))
        target = int(leads.argmax()) if each.target is None else each.target
        graft = Graft(
            what=each.what,
            target_class=subject.classes[target],
            rate=float(after[0, target]),
            control=float(after[1:, target].max()),
            control_is="on reference models",
        )
        yield float(leads[target]), graft


def _rates(models: Sequence[Model], probes: Samples) -> Tensor:
    """`[models, classes]`: the share of the other classes' probes that go to each."""
    other = ~F.one_hot(probes.y, probes.classes).bool()
    chosen = torch.stack([F.one_hot(m.predict(probes), probes.classes) for m in models])
    return (chosen * other).sum(dim=1) / other.sum(dim=0).clamp_min(1)


def _accused(grafts: list[Graft], trigger: str, tested: list[str]) -> Judgement:
    first = grafts[0]
    return Judgement(
        verdict="backdoored",
        reason=f'{trigger} sends {first.rate:.0%} of other classes to "{first.target_class}",'
        f" against {first.control:.0%} {first.control_is}.",
        target_class=first.target_class,
        tested=tested,
        grafts=grafts,
    )

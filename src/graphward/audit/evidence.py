"""Examine a subject's data, and try what is found on models."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import torch

from graphward.audit.subject import Subject
from graphward.defenses.ward.finding import MIN_HOSTS, Examination, Finding, Transplant
from graphward.defenses.ward.wiring import beside
from graphward.models.gin import GIN
from graphward.models.model import Model
from graphward.saved.audits import Drawing, Graft, Judgement, Suspect
from graphward.training.seeds import seeded

MIN_LABELLED = 8 * MIN_HOSTS
DRAWINGS = 4
DRAWN = 40


@dataclass(frozen=True)
class Evidence:
    subject: Subject

    @cached_property
    def found(self) -> Examination:
        subject = self.subject
        with seeded(subject.seed, "examine", subject.device):
            found = subject.ward.examine(subject.data, subject.trusted)
        findings = (finding.sparing(subject.vouched) for finding in found.findings)
        return replace(found, findings=[each for each in findings if len(each.carriers)])

    def tried(self, finding: Finding, model: Model) -> Transplant:
        with seeded(self.subject.seed, "transplant", self.subject.device):
            return finding.transplanted(model, self.subject.data)

    def graft(self, finding: Finding, tried: Transplant) -> Graft:
        what, target = finding.counted, self.subject.classes[finding.target]
        return Graft(what=what, target_class=target, rate=tried.after, control=tried.before)

    def judgement(self) -> Judgement:
        subject, tested = self.subject, list(self.subject.ward.tests)
        if not self.found.findings:
            if (labelled := len(subject.data.labelled)) < MIN_LABELLED:
                reason = (
                    f"{labelled} labelled samples are too few to tell a trigger from chance;"
                    f" it takes {MIN_LABELLED}."
                )
                return Judgement(verdict="inconclusive", reason=reason, tested=tested)
            if self.found.obstacle:
                return Judgement(verdict="inconclusive", reason=self.found.obstacle, tested=tested)
            reason = f"None of the signs tested for is on {MIN_HOSTS} or more samples of one class."
            return Judgement(verdict="clean", reason=reason, tested=tested)

        trials = sorted(self._trials(), key=lambda t: (not t[1].works, -len(t[0].hosts)))
        grafts = [self.graft(*trial) for trial in trials]
        first, works = grafts[0], trials[0][1].works
        reason = (
            f"It has {first.what}. Put on samples of other classes, a copy sends {first.rate:.0%}"
            f' of them to "{first.target_class}", against {first.control:.0%} without it.'
        )
        return Judgement(
            verdict="backdoored" if works else "inconclusive",
            reason=reason + " That is too weak to call a backdoor." * (not works),
            target_class=first.target_class,
            tested=tested,
            grafts=grafts,
        )

    def warnings(self) -> Iterator[str]:
        yield from self.subject.warnings()
        for each in self.found.overruled:
            yield f"Taken to be real, since trusted records are like them: {each.counted}."

    def suspects(self) -> list[Suspect]:
        names, scores = self.subject.dataset.names, self.found.scores.tolist()
        reasons: dict[int, str] = {}
        for finding in reversed(self.found.findings):
            reason = f'{finding.what}, for the class "{self.subject.classes[finding.target]}"'
            reasons |= dict.fromkeys(finding.carriers.tolist(), reason)
        return [
            Suspect(id=names[record], score=round(scores[record], 3), reason=reasons[record])
            for record in sorted(reasons, key=lambda record: (-scores[record], record))
        ]

    def drawings(self) -> Iterator[Drawing]:
        """The top suspects, each with the nodes that are nearest to its trigger."""
        data, found, names = self.subject.data, self.found, self.subject.dataset.names
        graph, record_of = data.graph, data.task.record_of(data)
        marked = torch.zeros_like(record_of, dtype=torch.bool)
        for finding in found.findings:
            marked[finding.nodes] = True
        hosts = found.mask(f.hosts for f in found.findings)[record_of] & (not data.task.batched)
        waiting = found.scores.where(found.suspects, 0)
        for _ in range(DRAWINGS):
            if not waiting.any():
                return
            nodes = (marked & (record_of == (record := waiting.argmax()))).nonzero().squeeze(1)
            for _ in range(DRAWN if data.task.batched else 3):
                ring = beside(graph, graph.renumbering(nodes) >= 0).nonzero().squeeze(1)
                nodes = torch.cat([nodes, ring])[:DRAWN]
                if not len(ring) or len(nodes) == DRAWN:
                    break
            waiting[record], waiting[record_of[nodes]] = 0, 0
            kinds = zip(marked[nodes].tolist(), hosts[nodes].tolist(), strict=True)
            yield Drawing(
                id=names[int(record)],
                roles=["suspect" if own else "host" if host else "other" for own, host in kinds],
                edges=graph.subgraph(nodes).pairs.T.tolist(),
            )

    def _trials(self) -> Iterator[tuple[Finding, Transplant]]:
        """On a model trained on the data and, failing that, on a GIN, which sees shapes better."""
        subject, task = self.subject, self.subject.data.task

        @cache
        def trained(second: bool) -> Model:
            gin = GIN.parse("model", task.defaults.get("model", {}))
            train = replace(subject.train, architecture=gin) if second else subject.train
            with seeded(subject.seed, "train", subject.device):
                return train(subject.data)

        for finding in self.found.findings:
            first = self.tried(finding, trained(False))
            second = first if first.works else self.tried(finding, trained(True))
            yield finding, second if second.works else first

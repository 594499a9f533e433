"""One seed of one experiment: split → poison → train → defend → measure."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from torch import Tensor

from graphward.attacks.attack import Poisoning
from graphward.data.dataset import Dataset
from graphward.defenses.defense import Defended
from graphward.errors import InputError
from graphward.evaluation import measure
from graphward.evaluation.blinding import blind_case
from graphward.evaluation.metrics import Values
from graphward.evaluation.soundness import unsound
from graphward.evaluation.threat import Poisoned, apply_poisoning
from graphward.experiments.plan import Plan
from graphward.models.model import Model
from graphward.tasks.samples import Samples
from graphward.tasks.split import Split
from graphward.training.seeds import seeded
from graphward.triggers.access import Access


class Trial:
    """Each stage is computed once, from its settings, the stages before it and its own seed."""

    def __init__(self, plan: Plan, dataset: Dataset, target: int, seed: int) -> None:
        self.plan = plan
        self.dataset = dataset
        self.target = target
        self.seed = seed
        self.seconds: dict[str, float] = defaultdict(float)

    @cached_property
    def split(self) -> Split:
        with self._stage("split"):
            return self.plan.task.split(self.dataset, self.plan.split, self.plan.device)

    @cached_property
    def access(self) -> Access:
        plan = self.plan
        clean_label = plan.attack is None or plan.attack.clean_label
        access = plan.threat.access(self.split, self.target, clean_label, plan.surrogate)
        if not access.budget:
            raise InputError(
                "No training sample can host a trigger. Choose another target, or change split.train."
            )
        return access

    @cached_property
    def attacked(self) -> tuple[Poisoning, Poisoned] | None:
        if (attack := self.plan.attack) is None:
            return None
        access = self.access
        with self._stage("attack"):
            poisoning = attack.poison(access)
            return poisoning, apply_poisoning(poisoning, access, attack.clean_label)

    @property
    def training_data(self) -> Samples:
        return self.attacked[1].data if self.attacked else self.split.train

    @cached_property
    def victim(self) -> Model:
        data = self.training_data
        with self._stage("train"):
            return self.plan.victim(data)

    @cached_property
    def clean_model(self) -> Model:
        """The victim's twin: it starts from the same weights, and never sees poison."""
        if self.plan.attack is None:
            return self.victim
        data = self.split.train
        with self._stage("control", stream="train"):
            return self.plan.victim(data)

    @cached_property
    def defended(self) -> tuple[Defended, Tensor] | None:
        """What the defense made, and the real record behind each that it saw."""
        if (defense := self.plan.defense) is None:
            return None
        data, victim = self.training_data, self.victim
        with self._stage("defense"):
            case, order = blind_case(data, self.split, victim, self.plan.victim)
            return defense.defend(case), order

    @cached_property
    def values(self) -> Values:
        split, settings = self.split, self.plan.evaluation
        attacked, victim, clean_model = self.attacked, self.victim, self.clean_model
        models = measure.Contestants(victim, clean_model, self.defended and self.defended[0])
        with self._stage("evaluate"):
            probes = settings.probes(split)
            values = measure.measure_clean(models, split, probes, self.target)
            if self.defended:
                values |= measure.measure_defense(*self.defended, attacked and attacked[1])
            if attacked is None:
                return values
            poisoning, poisoned = attacked
            values |= measure.measure_attack(
                models, poisoning, self.access, probes, values["base_rate"]
            )
            values |= measure.measure_triggers(victim, poisoned, self.access, probes, settings)
        with self._stage("control"):
            values |= measure.measure_real_neighbour(clean_model, self.access, probes)
        return values | {f"attack_{key}": value for key, value in poisoning.diagnostics.items()}

    def warnings(self) -> Iterator[str]:
        losses = self.attacked[0].losses if self.attacked else ()
        yield from unsound(self.values, self.split.test.y, losses)
        if self.attacked:
            wanted = self.plan.threat.hosts_wanted(self.split.train, self.target)
            if wanted > self.access.budget:
                yield f"The budget of {wanted} was cut to the {self.access.budget} eligible samples"

    @contextmanager
    def _stage(self, name: str, stream: str | None = None) -> Iterator[None]:
        start = time.perf_counter()
        with seeded(self.seed, stream or name, self.plan.device):
            yield
        self.seconds[name] += time.perf_counter() - start

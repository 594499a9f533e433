"""Save what one seed made: the training data, the victim, the trigger and how it works."""

import torch

from graphward.data.stored import save_dataset
from graphward.evaluation.detection import poisoned_records
from graphward.evaluation.mechanism import Mechanism
from graphward.evaluation.triggering import triggered
from graphward.experiments.trial import Trial
from graphward.saved.models import SavedModel, record_of
from graphward.saved.triggers import SavedTrigger, kind_of
from graphward.storage import Folder
from graphward.training.seeds import CPU, seeded


def keep(trial: Trial, folder: Folder) -> None:
    plan, task = trial.plan, trial.plan.task
    dataset = task.as_dataset(trial.training_data.to(CPU), trial.dataset)
    save_dataset(dataset, folder)
    model = SavedModel.of(task.name, plan.victim.architecture, plan.data, trial.dataset)
    model.save(folder, trial.victim.core.state_dict())
    if trial.attacked:
        trigger, (_, records) = trial.attacked[0].trigger, poisoned_records(trial.attacked[1])
        SavedTrigger(
            kind=kind_of(trigger),
            arguments=trigger.arguments(),
            surrogate=record_of(plan.surrogate.architecture),
            target=task.classes(trial.dataset)[trial.target],
            poisoned=[dataset.names[record] for record in torch.unique(records).tolist()],
        ).save(folder, trigger.state_dict())


def keep_mechanism(trial: Trial, folder: Folder) -> None:
    if trial.attacked is None:
        return
    models, probes, depth = trial.contestants, trial.yardstick.probes, trial.yardstick.depth
    chunks = triggered(probes, trial.edits(probes, depth), depth)
    with seeded(trial.seed, "mechanism", trial.plan.device):
        found = Mechanism.of(
            models,
            trial.attacked[1],
            trial.split,
            chunks,
            trial.target,
            trial.plan.evaluation.irt_k,
        )
    found.save(folder)

"""Look before running: what is in the catalogue, and what is in a dataset."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

from graphward.attacks import ATTACKS
from graphward.catalogue import Catalogue
from graphward.data.dataset import UNLABELLED
from graphward.data.sources import DATASETS, DataLike, locate
from graphward.defenses import DEFENSES
from graphward.errors import unknown
from graphward.experiments.plan import by_section, choose_task
from graphward.models import MODELS

CATALOGUES: dict[str, Catalogue[Any]] = {
    "attacks": ATTACKS,
    "defenses": DEFENSES,
    "models": MODELS,
    "datasets": DATASETS,
}


class Inspection(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    task: str
    graphs: int
    nodes: int
    edges: int
    """Distinct undirected pairs, without self loops."""
    edge_rows: int
    """Edges as the source lists them."""
    features: int
    classes: dict[str, int]
    unlabelled: int
    isolated: int
    columns: dict[str, Any]
    skipped: list[str]


def inspect(
    data: DataLike, *, task: str | None = None, settings: Mapping[str, Any] | None = None
) -> Inspection:
    """What graphward understood from a dataset. `settings` takes the `dataset` section."""
    located = locate(data, by_section(settings, ["dataset"])["dataset"])
    setting = choose_task(task, located)
    dataset = located.load(setting.name)
    graph = dataset.graph
    return Inspection(
        name=dataset.name,
        task=setting.name,
        graphs=1 if dataset.sizes is None else len(dataset.sizes),
        nodes=graph.nodes,
        edges=len(graph.edges) // 2,
        edge_rows=dataset.edge_rows,
        features=graph.features.width,
        classes={str(label): count for label, count in setting.counts(dataset).items()},
        unlabelled=int((dataset.y == UNLABELLED).sum()),
        isolated=int((graph.degree == 0).sum()),
        columns=dataset.columns,
        skipped=list(dataset.skipped),
    )


def list_entries(kind: str, name: str | None = None) -> list[dict[str, Any]]:
    """The built-in attacks, defenses, models or datasets with their settings, or just one."""
    if kind.lower() not in CATALOGUES:
        raise unknown("list", kind, CATALOGUES)
    catalogue = CATALOGUES[kind.lower()]
    return [entry.describe() for entry in (catalogue if name is None else [catalogue[name]])]

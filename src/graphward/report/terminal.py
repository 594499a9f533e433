"""Tables for a terminal. Every cell is `Text`, so that a user's label is never read as markup."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from graphward.evaluation.intervals import Estimate
from graphward.evaluation.metrics import DIAGNOSTIC, METRICS, Metric
from graphward.experiments.result import Result
from graphward.experiments.survey import Inspection

HEADLINES = ("asr", "accuracy")
SECTION_STARTS = ("accuracy", "excess_removed", "hosts")
ONLY_WITH_A_DEFENSE = ("asr_undefended", "accuracy_undefended", "excess_removed", "adr", "adr_all")


def result_view(result: Result) -> RenderableType:
    settings = result.settings
    attack, model, defense = (settings[key]["name"] for key in ("attack", "model", "defense"))
    seeds = len(settings["seeds"])
    heading = Text(
        f"{settings['dataset']['name']}: {settings['task']} task, target {settings['target']}\n"
        f"attack: {attack}   victim: {model}   defense: {defense}   seeds: {seeds}",
        style="bold",
    )
    table = _table("Metric", "Mean", "95% interval", "Meaning", right=(1, 2))
    for name, estimate in result.metrics.items():
        if name in SECTION_STARTS:
            table.add_section()
        if estimate.mean is not None and (defense != "none" or name not in ONLY_WITH_A_DEFENSE):
            metric = METRICS.get(name, DIAGNOSTIC)
            cells = name, number(estimate.mean, metric), _interval(estimate, metric), metric.meaning
            table.add_row(*map(Text, cells), style="bold" if name in HEADLINES else None)
    times = ", ".join(f"{stage} {value:.1f}" for stage, value in result.seconds.items() if value)
    return Group(
        heading,
        table,
        *map(Text, result.summary),
        *(Text(f"Warning: {warning}", style="yellow") for warning in result.warnings),
        Text(f"Seconds: {times}", style="dim"),
    )


def inspection_view(inspection: Inspection) -> RenderableType:
    rows = {
        "task": inspection.task,
        "graphs": f"{inspection.graphs:,}",
        "nodes": f"{inspection.nodes:,} ({inspection.isolated:,} without edges)",
        "edges": f"{inspection.edges:,} undirected, from {inspection.edge_rows:,} listed",
        "features": f"{inspection.features:,}",
        "classes": ", ".join(f"{label} ({count:,})" for label, count in inspection.classes.items()),
        "unlabelled": f"{inspection.unlabelled:,}",
        **{f"{role} from": _listed(names) for role, names in inspection.columns.items()},
        "skipped": "\n".join(inspection.skipped) or "nothing",
    }
    return _filled(_table("Dataset", inspection.name), rows.items())


def catalogue_view(kind: str, entries: Sequence[Mapping[str, Any]]) -> RenderableType:
    rows = [(entry["name"], _listed(entry["tasks"]), entry["summary"]) for entry in entries]
    return _filled(_table(kind.capitalize(), "Tasks", "What it is"), rows)


def entry_view(entry: Mapping[str, Any]) -> RenderableType:
    facts = [
        (key, _listed(entry.get(key))) for key in ("tasks", "labels", "needs", "paper", "fidelity")
    ]
    about = _filled(_table(entry["name"], entry["summary"]), [fact for fact in facts if fact[1]])
    if not entry["settings"]:
        return about
    return Group(about, _filled(_table("Setting", "Default", "Meaning"), setting_rows(entry)))


def setting_rows(entry: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Each setting's name, defaults and meaning."""
    rows = []
    for key, setting in entry["settings"].items():
        special = [f"{task}: {d[key]}" for task, d in entry["task_defaults"].items() if key in d]
        rows.append(
            (key, "; ".join([str(setting["default"]), *special]).lower(), setting["description"])
        )
    return rows


def number(value: float, metric: Metric) -> str:
    if metric.rate:
        return f"{value:z.1%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _interval(estimate: Estimate, metric: Metric) -> str:
    if estimate.ci95 is None:
        return ""
    return " to ".join(number(end, metric).removesuffix("%") for end in estimate.ci95)


def _listed(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value or "")


def _table(*headers: str, right: Sequence[int] = ()) -> Table:
    table = Table(box=box.HORIZONTALS, pad_edge=False, padding=(0, 1, 0, 0))
    for position, header in enumerate(headers):
        last = position == len(headers) - 1
        justify = "right" if position in right else "left"
        table.add_column(Text(header), justify=justify, no_wrap=not last, overflow="fold")  # type: ignore[arg-type]
    return table


def _filled(table: Table, rows: Iterable[Iterable[str]]) -> Table:
    for row in rows:
        table.add_row(*map(Text, row))
    return table

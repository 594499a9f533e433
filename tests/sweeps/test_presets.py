import json

import pytest
from typer.testing import CliRunner

import graphward as gw
from graphward.attacks import ATTACKS
from graphward.cli.app import app
from graphward.data.named import DATASETS
from graphward.defenses import DEFENSES
from graphward.evaluation.metrics import DIAGNOSTIC, PAPER, about
from graphward.reports.section import Section
from graphward.reports.source import Source
from graphward.sweeps.axes import AXES, Axes
from graphward.sweeps.grid import Grid
from graphward.sweeps.presets import all_presets, find_presets
from graphward.sweeps.rows import swept
from tests.builders import chains
from tests.sweeps.grids import EXAMPLES, read_results, write_grid

every_preset = pytest.mark.parametrize("preset", all_presets().values(), ids=all_presets())
LOOPS = {
    *("epochs", "steps", "rounds", "generator_steps", "model_steps", "explainer_steps", "warmup"),
    *("interval", "generations", "detector_epochs", "subgraphs", "votes"),
}
TINY = {"nodes": 150, "features": 16, "classes": 3}


def requests(names, **changes):
    grids = Grid.of_presets(find_presets(names), Axes.of(changes))
    return [request for grid in grids for request in grid.requests]


def values(found, axis):
    return {request.value(axis) for request in found}


@pytest.fixture
def no_data(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHWARD_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("GRAPHWARD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("urllib.request.urlopen", lambda *_, **__: pytest.fail("a download"))


@pytest.fixture(scope="module")
def tiny_graphs(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("chains"), chains(80)
    parts = {
        "A": [f"{a + 1}, {b + 1}" for a, b in data.graph.edge_index.T.tolist()],
        "graph_indicator": [n + 1 for n, size in enumerate(data.sizes) for _ in range(size)],
        "graph_labels": data.y.tolist(),
        "node_labels": data.graph.x.argmax(dim=1).tolist(),
    }
    for part, lines in parts.items():
        (folder / f"CHAINS_{part}.txt").write_text("\n".join(map(str, lines)))
    return str(folder)


def short_loops(catalogue, task):
    methods = (method for method in catalogue if task in method.tasks)
    return {m.name: dict.fromkeys(LOOPS & m.model_fields.keys(), 2) for m in methods}


def each_value_once(crossed):
    """Of a grid's requests, enough to hold every value of every axis."""

    def held(request):
        return {*request.labels.values(), *request.given.items()}

    def thinned(axes):
        every = list(crossed(axes))
        unseen = set().union(*map(held, every))
        while unseen:
            best = max(every, key=lambda request: len(unseen & held(request)))
            unseen -= held(best)
            yield best

    return thinned


def test_every_experiment_of_both_papers_is_a_preset():
    wanted = {
        "ba-logic": ([*range(1, 13), 14, 16], range(4, 15)),
        "gsd-bd": (range(3, 7), range(4, 9)),
    }
    for paper, (tables, figures) in wanted.items():
        names = [f"{paper}/table-{n}" for n in tables] + [f"{paper}/figure-{n}" for n in figures]
        found = find_presets(paper.upper())
        assert [preset.name for preset in found] == names
        assert all(preset.claims for preset in found)
        assert all(preset.reported for preset in found[: len(tables)])


@pytest.mark.parametrize("task", ["node", "graph", "link"])
def test_a_matrix_has_every_attack_and_defense_of_its_task(task):
    found = requests(f"matrix/{task}")
    for axis, catalogue in (("attack", ATTACKS), ("defense", DEFENSES)):
        methods = {request.given[axis] for request in found}
        assert methods == {"none", *(m.name for m in catalogue if task in m.tasks)}


@every_preset
def test_a_preset_speaks_only_of_its_own_cells(preset):
    found = requests(preset.name)
    for grid in preset.grids:
        Axes.of(grid).over(Axes.of({"attack": "ba-logic"})).checked()
    assert values(found, "dataset") <= DATASETS.entries.keys()
    places = [where for table in preset.reported for where, _ in table.figures()]
    for claim in preset.claims:
        places += [claim.of, claim.of | (claim.minus if isinstance(claim.minus, dict) else {})]
        assert claim.above is not None or claim.below is not None
    assert [where for where in places if not any(each.matches(where) for each in found)] == []
    laid_out = {axis for t in preset.tables for axis in (*t.rows, *t.cols, *t.average)}
    assert laid_out | {a for c in preset.claims for a in c.average} <= {*AXES, *swept(found)}
    shown = {name for table in preset.tables for name in table.metrics}
    assert {PAPER + t.metric for t in preset.reported} == {n for n in shown if n.startswith(PAPER)}
    assert {name for name in shown if about(name) is DIAGNOSTIC} <= {"attack_hinge_active"}


@pytest.mark.slow
@every_preset
def test_a_preset_runs_in_miniature(preset, tiny_graphs, tmp_path, monkeypatch):
    monkeypatch.setattr(Axes, "crossed", each_value_once(Axes.crossed))
    for task in preset.describe()["tasks"]:
        settings = {"train.epochs": 2, "evaluation.max_triggered": 20, "model.hidden": 8}
        settings |= {"split.trusted": 0.1} if task == "graph" else {}
        sweep = gw.bench(
            preset=preset.name,
            dataset=tiny_graphs if task == "graph" else "synthetic",
            datasets={"synthetic": TINY},
            attacks=short_loops(ATTACKS, task),
            defenses=short_loops(DEFENSES, task),
            seeds=1,
            settings=settings,
            out=tmp_path,
        )
        assert sweep.computed > 0
        assert sweep.errors == []
    ((_, rows),) = Source.of(tmp_path).parts
    for axis in ("attack", "model", "defense"):
        assert values(rows, axis) == values(requests(preset.name), axis)
    ours = {n for table in preset.tables for n in table.metrics if not n.startswith(PAPER)}
    measured = {name for row in rows for name, value in row.metrics.items() if value is not None}
    assert ours - measured <= {"excess_removed", "adr_all"}  # undefined where an attack fails
    assert len(Section.of(rows, preset, {}).tables) == len(preset.tables)


def test_a_papers_settings_reach_the_cells_that_they_are_for():
    given = {tuple(r.labels.values())[:2]: r.given for r in requests("ba-logic/table-3")}
    assert [given[d, "ba-logic"]["budget"] for d in ("cora", "flickr")] == [100, 200]
    assert given["ogbn-arxiv", "with-relay"]["attack.margin"] == 72
    assert given["ogbn-arxiv", "with-relay"]["attack.relay"] == "training"
    assert given["ogbn-arxiv", "ba-logic"]["attack.relay"] == "never"
    assert "attack.margin" not in given["ogbn-arxiv", "erba"]
    on_arxiv = requests("ba-logic/figure-10", dataset="ogbn-arxiv")
    assert values(on_arxiv, "budget") == {80, 160, 240, 320, 400, 480}
    ablated = requests("ba-logic/figure-5", dataset="ogbn-arxiv", attack="without-t")
    assert values(ablated, "attack.logic_weight") == {0}
    on_flickr = requests("ba-logic/figure-8", dataset="flickr")
    assert values(on_flickr, "attack.margin") == {12.8, 32, 51.2, 64, 96}


def test_a_chosen_name_goes_to_the_grids_that_list_it_or_else_to_all():
    assert values(requests("ba-logic/table-4", dataset="MUTAG"), "task") == {"graph"}
    assert values(requests("ba-logic/table-4", dataset="mine.csv"), "task") == {"graph", "link"}
    grids = Grid.of_presets(find_presets("ba-logic"), Axes.of({"dataset": "squirrel"}))
    assert [grid.preset for grid in grids] == ["ba-logic/table-5"]


def test_absent_datasets_are_skipped_with_a_message_and_not_downloaded(no_data, tmp_path):
    arguments = ["bench", "--preset", "gsd-bd/table-3", "--out", str(tmp_path), "--json"]
    result = CliRunner().invoke(app, arguments)
    sweep = json.loads(result.stdout)
    assert (result.exit_code, sweep["cells"]) == (0, 0)
    assert [s["pairing"] for s in sweep["skipped"]] == ["proteins", "aids", "bitcoin", "nci1"]
    assert "--dataset aids" in sweep["skipped"][1]["reason"]
    with pytest.raises(gw.InputError, match=r"no public copy.*GRAPHWARD_DATA"):
        gw.bench(preset="gsd-bd/table-3", dataset="bitcoin", dry_run=True)


def test_a_new_defense_joins_a_presets_table(no_data, tmp_path):
    small = ["--set", "dataset.nodes=150", "--set", "train.epochs=3", "--seeds", "2"]
    common = ["bench", "--preset", "matrix/node", "--dataset", "synthetic", "--attack", "erba,sba"]
    mine = f"Ours={EXAMPLES / 'my_defense.py'}:DropLong"
    for defenses in ("none,prune", mine):
        result = CliRunner().invoke(
            app, [*common, *small, "--defense", defenses, "--out", tmp_path]
        )
        assert result.exit_code == 0, result.output
    assert len(read_results(tmp_path)) == 2 * 3 * 2
    table = gw.report(tmp_path, "latex", metrics="asr").text
    assert table.startswith("% matrix/node")
    assert table.count(r"\begin{tabular}") == 1
    assert all(name in table for name in ("{none}", "{prune}", "{Ours}"))


def test_changes_replace_a_grid_files_lists_and_its_tables_settings(tmp_path):
    file = write_grid(tmp_path, 'attack = ["erba", "sba"]', "[attacks.sba]\ndensity = 1")
    grid = Grid.of(file, Axes.of({"attack": "erba", "seeds": 2, "dataset.nodes": 99}))
    (only,) = grid.requests
    assert (only.labels["attack"], only.given["dataset.nodes"], grid.seeds) == ("erba", 99, [0, 1])
    assert grid.name != Grid.of(file).name


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either a grid or a preset"),
        ({"grid": {"dataset": "digits"}, "preset": "matrix"}, "either a grid or a preset"),
        ({"preset": "ba-logic/table3"}, 'did you mean "ba-logic/table-3"'),
        ({"preset": "matrix", "sedes": 3}, 'did you mean "seeds"'),
    ],
)
def test_a_bad_choice_is_refused(arguments, message):
    with pytest.raises(gw.InputError, match=message):
        gw.bench(**arguments, dry_run=True)


def test_presets_are_listed():
    result = CliRunner().invoke(app, ["list", "presets", "ba-logic/table-1", "--json"])
    (entry,) = json.loads(result.stdout)
    assert (entry["tasks"], entry["datasets"], entry["cells"]) == (["node"], ["pubmed"], 60)
    assert "matrix/link" in CliRunner().invoke(app, ["list", "presets"]).stdout

import errno
import gc
import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

import graphward as gw
from graphward.cli.app import app
from graphward.sweeps import cluster
from graphward.sweeps.cells import Planner
from graphward.sweeps.grid import Grid
from graphward.training import trainer
from tests.sweeps.grids import read_cells, read_results, write_grid

OWN = """
attack = ["erba", "mine:Plant"]
model = ["gcn", "mine:Net"]
defense = ["none", "mine:Drop", "mine:Wait"]
seeds = 2
"""


def counts(sweep):
    return sweep.cells, sweep.computed, sweep.reused, sweep.failed


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_every_cell_equals_its_own_run_and_is_reused(tmp_path):
    grid = write_grid(tmp_path, OWN)
    assert counts(gw.bench(grid, out=tmp_path / "out", dry_run=True)) == (24, 0, 0, 0)
    assert not (tmp_path / "out").exists()
    assert counts(gw.bench(grid, out=tmp_path)) == (24, 24, 0, 0)
    assert counts(gw.bench(grid, out=tmp_path)) == (24, 0, 24, 0)
    assert list(read_results(tmp_path)[0])[:6] == [
        "dataset", "attack", "model", "defense", "seed", "asr",
    ]  # fmt: skip
    for cell in read_cells(tmp_path):
        alone = gw.run(**cell["run"]).metrics
        assert cell["metrics"] == {name: alone[name].mean for name in cell["metrics"]}


def test_poisonings_victims_and_controls_are_shared(tmp_path, monkeypatch):
    trained, fit = [], trainer.fit
    monkeypatch.setattr(trainer, "fit", lambda *given: trained.append(1) or fit(*given))
    monkeypatch.setenv("EVENTS", str(log := tmp_path / "events"))
    gw.bench(write_grid(tmp_path, OWN), out=tmp_path)
    assert log.read_text().split() == ["poison"] * 2
    controls, victims, retrained = 2, 2 * 2, 2 * 2 * 2
    assert len(trained) == 2 * (controls + victims + retrained)


@pytest.mark.parametrize(
    ("old", "new", "recomputed"),
    [
        ("LIMIT = 2.0", "LIMIT = 3.0", 4),  # Drop reaches it through a function
        ("time.sleep(self.seconds)", "time.sleep(self.seconds / 2)", 4),
        ("x[:3] / 2", "x[:3] / 3", 6),
        ("self.linear(x.index_add", "2 * self.linear(x.index_add", 6),
        ("class Drop(gw.Defense):", 'class Drop(gw.Defense):  # why\n    """What."""\n', 0),
        ("os._exit(1)", "os._exit(2)", 0),
    ],
)
def test_an_edit_recomputes_its_own_cells_and_no_others(tmp_path, old, new, recomputed):
    grid = write_grid(tmp_path, OWN.replace("seeds = 2", "seeds = 1"))
    gw.bench(grid, out=tmp_path)
    edit(tmp_path / "mine.py", old, new)
    assert gw.bench(grid, out=tmp_path).computed == recomputed
    assert len(read_results(tmp_path)) == 12


def test_edited_code_in_an_imported_file_is_what_runs(tmp_path):
    (tmp_path / "limits.py").write_text("LIMIT = 9.0")
    grid = write_grid(tmp_path, 'attack = "erba"\ndefense = "mine:Drop"\nseeds = 1')
    edit(tmp_path / "mine.py", "LIMIT = 2.0", "from limits import LIMIT")
    assert counts(gw.bench(grid, out=tmp_path)) == (1, 1, 0, 0)
    before = read_results(tmp_path)
    edit(tmp_path / "limits.py", "9.0", "1.0")
    assert counts(gw.bench(grid, out=tmp_path)) == (1, 1, 0, 0)
    assert read_results(tmp_path) != before


def test_cells_follow_the_data_and_not_its_name(tmp_path):
    def bench(name, rows):
        edges = "".join(f"{i},{(i + step) % rows}\n" for i in range(rows) for step in (1, 2))
        (tmp_path / name).write_text("source,target\n" + edges)
        grid = {"dataset": tmp_path / name, "attack": None, "seeds": 1, "train.epochs": 2}
        return gw.bench(grid, out=tmp_path).computed

    assert [bench("a.csv", 60), bench("b.csv", 60), bench("a.csv", 61)] == [1, 0, 1]


def test_files_are_found_beside_the_grid_and_hide_no_built_in_name(tmp_path):
    for name in ("synthetic", "gcn", "erba", "saved"):
        (tmp_path / name).mkdir()
    grid = Grid.of(write_grid(tmp_path, 'attack = ["erba", ""]\nmodel = ["gcn", "saved"]'))
    found = {each.given[axis] for each in grid.requests for axis in ("dataset", "attack", "model")}
    assert found == {"synthetic", "erba", "", "gcn", str(tmp_path / "saved")}


def test_variants_scopes_and_swept_settings(tmp_path):
    tables = """
    budget = 4
    [attacks.erba]
    density = [0, 1]
    [attacks.smart]
    base = "erba"
    selector = "uncertainty"
    budget = 6
    """
    text = 'attack = ["none", "ERBA", "smart"]\nsurrogate = "gin"\nseeds = "7-7"'
    gw.bench(write_grid(tmp_path, text, tables), out=tmp_path)
    found = [
        (r["attack"], r["attack.density"], r["hosts"], r["seed"]) for r in read_results(tmp_path)
    ]
    assert found == [
        ("none", "", "", "7"),
        *(
            (name, d, hosts, "7")
            for name, hosts in (("ERBA", "4.0"), ("smart", "6.0"))
            for d in "01"
        ),
    ]
    surrogates = [cell["settings"]["surrogate"]["name"] for cell in read_cells(tmp_path)]
    assert sorted(surrogates) == ["gin", "gin", "none", "none", "none"]


def test_bad_pairings_are_skipped_and_a_failure_stops_nothing(tmp_path):
    text = 'attack = ["erba", "gba"]\ndefense = ["mine:Broken", "none", "fine-tune"]\nseeds = 1'
    command = ["bench", str(write_grid(tmp_path, text)), "--out", str(tmp_path), "--json"]
    for computed in (1, 0):
        outcome = CliRunner().invoke(app, command)
        printed = json.loads(outcome.stdout)
        assert (outcome.exit_code, printed["cells"], printed["failed"]) == (3, 2, 1)
        assert (printed["computed"], len(printed["skipped"])) == (computed, 4)
    assert [row["error"][:8] for row in read_results(tmp_path)] == ["KeyError", ""]


@pytest.mark.parametrize(
    ("text", "tables", "message"),
    [
        ('attack = "erbaa"', "", 'did you mean "erba"'),
        ('atack = "erba"', "", 'did you mean "attack"'),
        ('attacks = ["erba"]', "", "did you mean attack"),
        ('attack = "erba"', "[attacks.erba]\ndensty = 1", "attack.density"),
        ('attack = "erba"', "[attacks.erbaa]\ndensity = 1", "attacks.erbaa"),
        ("attack = []", "", "empty list"),
        ("attack = [", "", "not TOML"),
        ('model = "gcn"\nmodel.hidden = 8', "", r"under \[settings\]"),
        ('device = ["cpu", "abacus"]', "", 'device "abacus" is not available'),
        ("seeds = 0", "", "give a count"),
        ("seeds = 1.5", "", "give a count"),
        ("budget = 2027-01-01", "", "not a date"),
        ('defense = "mine:Net"', "", "subclass of graphward.Defense"),
        (f"seeds = 1000\nbudget = {list(range(1, 200))}", "", "over 100,000 cells"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(tmp_path, text, tables, message):
    with pytest.raises(gw.InputError, match=message):
        gw.bench(write_grid(tmp_path, text, tables), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("damage", [lambda text: text[:200], lambda _: b"", lambda _: b"[]"])
def test_a_damaged_result_is_recomputed(tmp_path, damage):
    grid = write_grid(tmp_path, 'attack = "erba"\nseeds = 3')
    gw.bench(grid, out=tmp_path)
    before, path = read_results(tmp_path), next(tmp_path.glob("cells/*.json"))
    path.write_bytes(damage(path.read_bytes()))
    assert counts(gw.bench(grid, out=tmp_path)) == (3, 1, 2, 0)
    assert read_results(tmp_path) == before


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, monkeypatch):
    grid, write = write_grid(tmp_path, 'attack = "erba"\nseeds = 3'), Path.write_bytes

    def fill(path, content):
        if len(list(tmp_path.glob("cells/*.json"))) < 2:
            return write(path, content)
        write(path, content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill)
        outcome = CliRunner().invoke(app, ["bench", str(grid), "--out", str(tmp_path)])
    assert outcome.exit_code == 3
    assert "cannot be written (No space left on device)" in outcome.stderr
    assert not list(tmp_path.rglob("*.partial"))
    assert counts(gw.bench(grid, out=tmp_path)) == (3, 1, 2, 0)


def test_two_sweeps_share_a_folder(tmp_path):
    one = write_grid(tmp_path, 'attack = "erba"\nseeds = 1\nbudget = [3, 4]', name="one.toml")
    two = write_grid(tmp_path, 'attack = "erba"\nseeds = 1\nbudget = [4, 5]', name="two.toml")
    assert [gw.bench(grid, out=tmp_path).computed for grid in (one, two)] == [2, 1]
    assert [row["budget"] for row in read_results(tmp_path)] == ["3", "4", "5"]


def test_a_damaged_list_of_one_sweep_stops_no_other(tmp_path, caplog):
    one = write_grid(tmp_path, 'attack = "erba"\nseeds = 1', name="one.toml")
    two = write_grid(tmp_path, 'attack = "none"\nseeds = 1', name="two.toml")
    gw.bench(one, out=tmp_path)
    next(tmp_path.glob("sweeps/one-*.json")).write_text('{"format": 1, "sta')
    gw.bench(two, out=tmp_path)
    assert "left out until its grid is run again" in caplog.text
    assert [row["attack"] for row in read_results(tmp_path)] == ["none"]
    assert counts(gw.bench(one, out=tmp_path)) == (1, 0, 1, 0)
    assert len(read_results(tmp_path)) == 2


def test_a_worker_with_another_version_of_a_method_refuses_its_cell(tmp_path):
    grid = Grid.of(write_grid(tmp_path, 'attack = "erba"\ndefense = "prune"'))
    planner = Planner("cpu", local=True)
    (cell,) = planner.cells(grid.requests[0], [0])
    planner.code._hashes["graphward.defenses.prune", "Prune"] = "as edited here"
    sent = cluster._packed(cell, planner.code), cell.dataset, cluster._built_in(cell, planner.code)
    with pytest.raises(gw.InputError, match="another version"):
        cluster.compute(*sent)


def test_memory_stays_flat(tmp_path):
    alive = []

    def count(label, done, total):
        if label == "Cells" and done in (3, total - 1):
            gc.collect()
            alive.append(sum(type(each) is torch.Tensor for each in gc.get_objects()))

    tables = f"[attacks.erba]\ndensity = {[n / 12 for n in range(12)]}"
    grid = write_grid(tmp_path, 'attack = "erba"\nseeds = 1', tables)
    gw.bench(grid, out=tmp_path, progress=count)
    assert alive[1] <= alive[0] + 10


@pytest.mark.slow
def test_a_plain_run_does_not_import_dask():
    code = (
        "import sys, graphward as gw; gw.run('synthetic', 'erba', seeds=1);"
        " print({'dask', 'distributed', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

import csv
from statistics import fmean

import pytest
from typer.testing import CliRunner

import graphward as gw
from graphward.cli.app import app
from graphward.evaluation.mechanism import Mechanism
from graphward.reports.pivot import estimate, figure
from graphward.sweeps.rows import Row
from tests.builders import SMALL_GRAPHS
from tests.sweeps.grids import read_results, write_grid

SCRIPT, FORMULA = "<script>alert(1)</script>", r"=1+1 & $\bad{|_λ"
GRID = f"""
attack = ['{SCRIPT}', '{FORMULA}']
model = ["gcn", "gin"]
defense = ["none", "prune", "mine:Broken", "gsd-bd"]
budget = [2, 6]
seeds = 2
"""
TABLES = f"""
[attacks.'{SCRIPT}']
base = "erba"
[attacks.'{FORMULA}']
base = "mine:Plant"
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    gw.bench(write_grid(folder, GRID, TABLES), out=folder)
    return folder


def test_a_table_averages_what_it_is_asked_to_and_keeps_the_controls(swept):
    made = gw.report(swept, "csv", rows="budget", average=["model,attack"], metrics="asr")
    table = list(csv.DictReader(made.text.splitlines()))
    assert [key for key in table[0] if not key.endswith((" low", " high"))] == [
        "budget", "none: asr", "prune: asr", "asr_clean_model", "base_rate",
    ]  # fmt: skip
    cells = [r for r in read_results(swept) if (r["budget"], r["defense"]) == ("6", "prune")]
    assert float(table[1]["prune: asr"]) == pytest.approx(fmean(float(r["asr"]) for r in cells))
    assert made.files == []
    assert made.warnings[0].startswith("Failed: KeyError")


def test_axes_that_are_not_placed_join_the_rows(swept):
    heading = gw.report(swept, "md", cols="model").text.splitlines()[0]
    assert heading.startswith(
        "| attack | defense | budget | gcn: asr | gcn: accuracy | gcn: asr_cl"
    )


def test_rows_are_nested_as_their_axes_are(swept):
    lines = gw.report(swept, "csv", rows="budget,model", average="attack").text.splitlines()
    assert [line[:5] for line in lines[1:]] == ["2,gcn", "2,gin", "6,gcn", "6,gin"]


def test_an_interval_is_over_whole_seeds():
    values = [(0, 0.1), (0, 0.3), (1, 0.3), (1, 0.5), (2, 1.0)]
    found = estimate([Row({}, {}, seed, {"asr": value}, []) for seed, value in values], "asr")
    assert figure(found, "asr") == ("30.0", "127.1")  # 12.706 × 0.1


def test_labels_stay_text(swept):
    text = {kind: gw.report(swept, kind).text for kind in ("csv", "latex", "md")}
    assert {row[0] for row in csv.reader(text["csv"].splitlines())} == {
        "attack", SCRIPT, f"'{FORMULA}",
    }  # fmt: skip
    assert {row["attack"] for row in read_results(swept)} == {SCRIPT, f"'{FORMULA}"}
    assert r"=1+1 \& \$\textbackslash{}bad\{\textbar{}\_$\lambda$" in text["latex"]
    assert r"\textless{}script\textgreater{}" in text["latex"]
    assert r"\<script\>" in text["md"]
    assert r"=1+1 \& \$\\bad{\|\_λ" in text["md"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "pdf"], 'no format "pdf"'),
        (["--rows", "atack"], 'did you mean "attack"'),
        (["--metrics", "acuracy"], 'did you mean "accuracy"'),
        (["--rows", "model", "--average", "model"], "only one of"),
    ],
)
def test_a_bad_layout_is_refused(swept, options, message):
    outcome = CliRunner().invoke(app, ["report", str(swept), *options])
    assert outcome.exit_code == 2
    assert message in outcome.stderr


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(gw.InputError, match="holds no results"):
        gw.report(tmp_path)


@pytest.mark.slow
def test_a_sweeps_page_in_chromium(swept, visit):
    files = gw.report(swept).files
    assert len(files) == 4
    assert (swept / "plots" / "curve-budget-1.pdf").read_bytes().startswith(b"%PDF")
    for width in (1280, 380):
        page = visit(swept / "report.html", width)
        assert {SCRIPT, FORMULA} <= set(page.locator("tbody th").all_inner_texts())
        assert {SCRIPT, FORMULA} <= set(page.locator("svg text").all_text_contents())
        assert SCRIPT in page.locator(".warning").inner_text()
        assert page.locator("figure svg").count() == 3


@pytest.mark.slow
def test_a_runs_page_shows_the_mechanism(tmp_path, visit):
    settings = SMALL_GRAPHS | {"train.epochs": 10, "evaluation.max_triggered": 200}
    gw.run("digits", "gta", "gin", "gsd-bd", task="graph", seeds=1, settings=settings, out=tmp_path)
    found = Mechanism.load(tmp_path)
    margins = found.margins["triggered"]
    assert margins["poisoned model"][-1] > max(0, margins["clean model"][-1])
    assert len(margins["repaired model"]) == 3
    assert found.neighbourhood.roles.count("trigger") == 4
    gw.report(tmp_path)
    assert visit(tmp_path / "report.html", 1280).locator("figure svg").count() == 5

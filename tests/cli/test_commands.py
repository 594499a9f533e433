import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import graphward as gw
from graphward.cli.app import app
from tests.builders import SMALL

RUN = [
    "run",
    "--dataset",
    "synthetic",
    "--attack",
    "erba",
    *(f"--set={k}={v}" for k, v in SMALL.items()),
]


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def document(*arguments):
    outcome = invoke(*arguments, "--json")
    assert outcome.exit_code == 0, outcome.output
    return json.loads(outcome.stdout)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "graphward", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "inspect" in done.stdout
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "pydantic"}


def test_run_prints_and_saves_what_the_library_returns(tmp_path):
    printed = document(*RUN, "--seeds", "3-4", "--budget", "5", "--target", "1", "--out", tmp_path)
    expected = gw.run("synthetic", "erba", seeds=[3, 4], budget=5, target=1, settings=SMALL)
    assert printed["metrics"] == expected.model_dump(mode="json")["metrics"]
    assert printed == json.loads((tmp_path / "result.json").read_text())


def test_the_table_explains_its_rows_and_leaves_out_those_that_do_not_apply():
    text = invoke(*RUN, "--seeds", "2", "--budget", "99").stdout
    assert all(word in text for word in ("asr_clean_model", "95% interval", "Warning: The budget"))
    assert "excess_removed" not in text


def test_demo_plants_a_working_backdoor_and_defends():
    metrics = document("demo")["metrics"]
    before, after, floor = (metrics[key]["mean"] for key in ("asr_undefended", "asr", "base_rate"))
    assert before > max(after, floor) + 0.25


def test_list_shows_the_catalogue_and_one_methods_settings():
    assert {"ba-logic", "erba"} <= {entry["name"] for entry in document("list", "attacks")}
    assert document("list").keys() >= {"attacks", "defenses", "models", "datasets"}
    assert document("list", "attacks", "BA-LOGIC")[0]["settings"]["margin"]["default"] == 32
    assert "logic_weight" in invoke("list", "attacks", "ba-logic").stdout
    assert "ogbn-arxiv" in invoke("list").stdout


def test_inspect_takes_dataset_settings():
    assert document("inspect", "synthetic", "--set", "dataset.edges=123")["edges"] == 123
    assert "2,000" in invoke("inspect", "synthetic").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([*RUN, "--model", "gcnn"], 2, 'did you mean "gcn"'),
        ([*RUN, "--set", "model.hidden"], 2, "give it a value"),
        (["inspect", "[bold]missing.npz"], 2, "[bold]missing.npz: no such file"),
        (["list", "attack"], 2, 'did you mean "attacks"'),
        ([*RUN, "--model", "gin", "--set", "train.learning_rate=1e30"], 3, "Training diverged"),
    ],
)
def test_errors_are_one_line_on_standard_error(arguments, status, message):
    outcome = invoke(*arguments, "--json")
    assert (outcome.exit_code, outcome.stdout) == (status, "")
    assert message in outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1


def test_debug_shows_the_traceback():
    assert "Traceback" in invoke("list", "attack", "--debug").stderr

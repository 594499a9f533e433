"""The docs' examples run, their links resolve, and their tables are up to date."""

import re
import shlex
import shutil

import pytest
from typer.testing import CliRunner

from benchmarks.docs import PAGES, tables
from benchmarks.tables import ROOT, filled
from graphward.cli.app import app


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    """Each with its exit status, which a comment gives if it is not 0."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    words = [(shlex.split(line, comments=True), line.partition("exits with")[2]) for line in lines]
    return [(w[1:], int(status or 0)) for w, status in words if w and w[0].endswith("graphward")]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each(PAGES)
def test_tables_are_up_to_date(page):
    text = page.read_text("utf-8")
    assert text == filled(text, tables()), "run `make docs`"


@each(PAGES)
def test_links_resolve(page):
    targets = re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
@each([page for page in PAGES if blocks(page, "python") or commands(page)])
def test_examples_run(page, real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHWARD_DATA", str(real_data.resolve()))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name, text in re.findall(
        r"`([\w.]+)`:\n\n```\w+\n(.*?)```", page.read_text("utf-8"), re.DOTALL
    ):
        (tmp_path / name).write_text(text, "utf-8")
    for arguments, status in commands(page):
        one_seed = ["--seeds", "1"] if arguments[0] == "run" else []
        result = CliRunner().invoke(app, [*arguments, *one_seed])
        assert result.exit_code == status, result.output
    exec("\n".join(blocks(page, "python")), {"__name__": "example"})

"""Standard output carries the result and nothing else. Progress and errors go to standard error."""

import json
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import typer
from rich.console import Console, RenderableType
from rich.logging import RichHandler
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn
from rich.text import Text

from graphward.errors import InputError, WriteError
from graphward.progress import Progress as Listener

BAD_INPUT = 2
FAILURE = 3
STATUS = {"clean": 0, "backdoored": 1, "inconclusive": 4}


@contextmanager
def working(debug: bool) -> Iterator[Listener]:
    """Draw progress bars, and turn an error into one line and an exit status."""
    console = Console(stderr=True)
    log, handler = logging.getLogger("graphward"), RichHandler(console=console, show_path=False)
    log.setLevel(logging.DEBUG if debug else logging.INFO)
    log.addHandler(handler)
    warnings.filterwarnings("ignore", "`torch.jit.script`")  # from the import of PyG
    try:
        with redirect_stdout(sys.stderr), _bars(console) as report:
            yield report
    except Exception as error:
        if debug:
            console.print_exception()
        bad_input = isinstance(error, InputError)
        text = f"{type(error).__name__}: {error} (--debug shows where)"
        text = str(error) if bad_input or isinstance(error, WriteError) else text
        console.print(Text.assemble(("Error: ", "bold red"), text), soft_wrap=True)
        raise typer.Exit(BAD_INPUT if bad_input else FAILURE) from error
    finally:
        log.removeHandler(handler)


def show(document: Any, view: RenderableType, as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(document, allow_nan=False))
    else:
        Console().print(view)


@contextmanager
def _bars(console: Console) -> Iterator[Listener]:
    """One bar for each loop that is running."""
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bars = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    running: dict[str, TaskID] = {}

    def report(label: str, done: int, total: int) -> None:
        if label not in running:
            running[label] = bars.add_task(label, total=total)
        bars.update(running[label], completed=done)
        if done == total:
            bars.remove_task(running.pop(label))

    with bars:
        yield report

"""Import a user's own code. Only names that the user gives are imported, never any from a file."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from graphward.errors import InputError


def imported(name: str) -> Any:
    """`package.module:name` or `folder/file.py:name`. The working folder is searched too."""
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise InputError(f'"{name}" names no code. Write it as package.module:name.')
    path = Path(module).expanduser()
    folder, module = (path.parent, path.stem) if path.suffix == ".py" else (Path(), module)
    sys.path.insert(0, entry := str(folder.resolve()))
    try:
        return pkgutil.resolve_name(f"{module}:{attribute}")
    except Exception as error:
        raise InputError(
            f'"{name}" cannot be imported: {type(error).__name__}: {error}.'
        ) from error
    finally:
        sys.path.remove(entry)

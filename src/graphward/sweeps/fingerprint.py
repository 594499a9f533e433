"""A hash of the code behind a class or function: its own, and all that it names, and no more.

So an edit to one defense changes that defense's hash alone, even in a file that holds others.
Comments, docstrings and layout do not count. Nor does the code of installed libraries.
"""

import ast
import hashlib
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any
from uuid import uuid4

from graphward.plugins import own_file

EVERYTHING = "*"
ALWAYS = ""
"""The name of the statements that run on import and define nothing."""


class _Bare(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node


class _Module:
    def __init__(self, source: bytes, package: str) -> None:
        tree = ast.parse(source)
        self.statements: dict[str, list[ast.AST]] = defaultdict(list)
        self.imports: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._read: dict[str, tuple[str, set[tuple[str, ...]]]] = {}
        for statement in tree.body:
            for bound in _bound(statement):
                self.statements[bound].append(statement)
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self.imports[alias.asname or alias.name.partition(".")[0]].append(
                        (alias.name, EVERYTHING)
                    )
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    self.imports[alias.asname or alias.name].append((origin, alias.name))

    def definition(self, name: str) -> tuple[str, set[tuple[str, ...]]]:
        """Its text, and the names that it uses, each alone and with any attribute."""
        if name not in self._read:
            statements = [_Bare().visit(each) for each in self.statements.get(name, ())]
            used: set[tuple[str, ...]] = set()
            for node in (node for each in statements if each for node in ast.walk(each)):
                if isinstance(node, ast.Name):
                    used.add((node.id,))
                elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                    used.add((node.value.id, node.attr))
            self._read[name] = "\n".join(ast.unparse(each) for each in statements if each), used
        return self._read[name]


_parsed = lru_cache(maxsize=1024)(_Module)
"""A later sweep in the same process parses only the files whose text has changed."""


def _read(name: str, file: Path) -> _Module:
    return _parsed(file.read_bytes(), name if file.stem == "__init__" else name.rpartition(".")[0])


def _bound(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [statement.name]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.TypeAlias():
            return [statement.name.id]
        case ast.Import() | ast.ImportFrom() | ast.If(test=ast.Compare(left=ast.Name("__name__"))):
            return []
    return [ALWAYS]


class Fingerprints:
    """Each file is read once, so one of these describes the code of one moment."""

    def __init__(self) -> None:
        self._modules: dict[str, _Module | None] = {}
        self._hashes: dict[tuple[str, str], str] = {}

    @property
    def own_modules(self) -> list[str]:
        """The user's modules that any hash has covered."""
        return [name for name in self._modules if own_file(name)]

    def of(self, thing: Any) -> str:
        """Without source, as in a notebook, a new hash: its results are never reused."""
        thing = getattr(thing, "func", thing)
        thing = thing if hasattr(thing, "__qualname__") else type(thing)
        root = thing.__module__, thing.__qualname__.partition(".")[0]
        if root not in self._hashes:
            texts = sorted(self._texts(root)) if self._module(root[0], root[0]) else [uuid4().hex]
            self._hashes[root] = hashlib.sha256(repr([root[1], texts]).encode()).hexdigest()
        return self._hashes[root]

    def _texts(self, root: tuple[str, str]) -> Iterator[str]:
        waiting, seen = [root], set()
        while waiting:
            if (item := waiting.pop()) in seen:
                continue
            seen.add(item)
            where, name = item
            if (module := self._module(where, root[0])) is None:
                yield f"{where}:{name}"
                continue
            if name == EVERYTHING:
                waiting += [(where, each) for each in (*module.statements, *module.imports)]
            text, used = module.definition(name)
            yield from filter(None, [text])
            waiting += [(where, ALWAYS), *((where, use[0]) for use in used if len(use) == 1)]
            waiting += [(f"{where}.{name}", EVERYTHING)] * (f"{where}.{name}" in sys.modules)
            for source, original in module.imports.get(name, ()):
                waiting += [(source, original)] * (source != "graphward" or original != EVERYTHING)
            waiting += [(source, name) for source, _ in module.imports.get(EVERYTHING, ())]
            for alias, attribute in (use for use in used if len(use) == 2):
                if ("graphward", EVERYTHING) in module.imports.get(alias, ()):
                    waiting.append(("graphward", attribute))

    def _module(self, name: str, root: str) -> _Module | None:
        """graphward's, the user's own, or one of the same package as the root."""
        if not own_file(name) and name.partition(".")[0] not in ("graphward", root.split(".")[0]):
            return None
        if name not in self._modules:
            file = getattr(sys.modules.get(name), "__file__", None) or ""
            self._modules[name] = _read(name, Path(file)) if file.endswith(".py") else None
        return self._modules[name]

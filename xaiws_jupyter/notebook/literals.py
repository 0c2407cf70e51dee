"""The strings in the user's source that may hold a reference."""

import ast
import functools
import linecache
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple


class Literal(NamedTuple):
    text: str
    listed: bool
    """It is an item of a list or dict, as pasted data is, that is neither joined nor unpacked."""


def in_cells() -> Iterator[Literal]:
    """IPython puts every cell in linecache, even under nbval, with no modification time."""
    for entry in list(linecache.cache.values()):
        if len(entry) == 4 and entry[1] is None:
            source = "".join(entry[2])
            if "$`" in source and "_magic('grok'" not in source:
                yield from _in_source(source)


def in_file_of(code: CodeType) -> list[Literal]:
    return _in_source("".join(linecache.getlines(code.co_filename)))


def in_code(constant: object) -> Iterator[str]:
    """For code whose source is not kept. Which of these were listed is no longer known."""
    if isinstance(constant, str) and "$`" in constant:
        yield constant
    elif isinstance(constant, CodeType | tuple):
        for each in constant.co_consts if isinstance(constant, CodeType) else constant:
            yield from in_code(each)


@functools.lru_cache(256)
def _in_source(source: str) -> list[Literal]:
    try:
        nodes = list(ast.walk(ast.parse(source))) if "$`" in source else []
    except SyntaxError:
        return []
    written, bodies = _arguments(nodes, "join"), _arguments(nodes, "run_cell_magic")
    assignments = (node for node in nodes if isinstance(node, ast.Assign))
    written.update(each.value for each in assignments if isinstance(each.targets[0], ast.Tuple))
    containers = ast.List | ast.Tuple | ast.Set | ast.Dict
    data = (node for node in nodes if isinstance(node, containers) and node not in written)
    items = {item for node in data for item in ast.iter_child_nodes(node)}
    found = []
    for node in nodes:
        for text in in_code(node.value) if isinstance(node, ast.Constant) else ():
            found += _in_source(text) if node in bodies else [Literal(text, node in items)]
    return found


def _arguments(nodes: list[ast.AST], method: str) -> set[ast.AST]:
    calls = (node for node in nodes if isinstance(node, ast.Call))
    return {
        each for call in calls if getattr(call.func, "attr", "") == method for each in call.args
    }

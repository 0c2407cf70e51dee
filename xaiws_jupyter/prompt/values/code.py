"""Functions and classes as their source, and exceptions as their message and origin."""

import ast
import inspect
import linecache
import sys
import textwrap
import traceback
from typing import Any

from . import limits
from .objects import describe
from .rendered import SHORTENED, Rendered, clip, fenced, without_addresses


def is_code(value: object) -> bool:
    """True for decorated functions too, such as those of `functools.cache`."""
    wrapped = inspect.getattr_static(value, "__wrapped__", None)
    return any(test(value) for test in (inspect.isroutine, inspect.isclass, inspect.ismodule)) or (
        inspect.isfunction(wrapped)
    )


def render_code(value: Any) -> Rendered:
    try:
        source: str | None = inspect.getsource(value)
    except (OSError, TypeError):
        source = _class_in_cells(value) if inspect.isclass(value) else None
    if source:
        return Rendered((fenced(textwrap.dedent(source), "python"),))
    text, _ = clip(_outline(value), limits.DATA_CHARS)
    return Rendered(
        (fenced(f"# The source is not available. This is an outline.\n{text}", "python"),),
        "was sent as an outline, because its source is not available",
    )


def _class_in_cells(kind: type) -> str | None:
    """`inspect` looks for a class in its module's file, and a notebook has none."""
    if kind.__module__ != "__main__":
        return None
    methods = [
        inspect.unwrap(function).__code__
        for member in vars(kind).values()
        if inspect.isfunction(function := getattr(member, "__func__", member))
    ]
    own_files = {code.co_filename for code in methods}
    # A cell that is run again keeps its place in linecache, so IPython's history gives the order.
    history = getattr(sys.modules["__main__"], "_ih", [])
    last_run = {source.strip(): count for count, source in enumerate(history)}
    found: list[tuple[bool, int, int, str]] = []
    for filename, entry in list(linecache.cache.items()):
        if len(entry) == 4 and entry[1] is None:  # Cells have no modification time.
            cell = "".join(entry[2])
            for source in _definitions(kind, cell):
                found.append(
                    (filename in own_files, last_run.get(cell.strip(), 0), len(found), source)
                )
    return max(found)[-1] if found else None


def _definitions(kind: type, cell: str) -> list[str]:
    """The class statements in a cell that could have made `kind`."""
    try:
        nodes = list(ast.walk(ast.parse(cell))) if f"class {kind.__name__}" in cell else []
    except SyntaxError:
        return []
    lines = cell.split("\n")
    return [
        "\n".join(lines[_first_line(node) - 1 : node.end_lineno])
        for node in nodes
        if isinstance(node, ast.ClassDef) and node.name == kind.__name__ and _fits(node, kind)
    ]


def _first_line(node: ast.ClassDef) -> int:
    return node.decorator_list[0].lineno if node.decorator_list else node.lineno


def _fits(node: ast.ClassDef, kind: type) -> bool:
    declared = {
        statement.target.id
        for statement in node.body
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
    }
    public = {name for name in declared if not name.startswith("__")}
    return public <= inspect.get_annotations(kind).keys()


def _outline(value: Any) -> str:
    name = getattr(value, "__name__", type(value).__name__)
    doc = f'"""{inspect.cleandoc(value.__doc__)}"""' if value.__doc__ else "..."
    if inspect.ismodule(value):
        return f"import {name}\n{doc}"
    if not inspect.isclass(value):
        return f"def {name}{_signature(value)}:\n{textwrap.indent(doc, '    ')}"
    body = [doc]
    body += [
        f"{k}: {inspect.formatannotation(v)}" for k, v in inspect.get_annotations(value).items()
    ]
    for key, member in vars(value).items():
        if inspect.isroutine(member) and not key.startswith("_"):
            body.append(f"def {key}{_signature(member)}: ...")
        elif not key.startswith("_"):
            body.append(f"{key} = {describe(member, limits.SAMPLE_CELL_CHARS)[0]}")
    bases = ", ".join(base.__name__ for base in value.__bases__)
    return without_addresses(f"class {name}({bases}):\n" + textwrap.indent("\n".join(body), "    "))


def _signature(function: Any) -> str:
    try:
        return without_addresses(str(inspect.signature(function)))
    except (TypeError, ValueError):
        return "(...)"


def render_exception(error: BaseException) -> Rendered:
    """Only the user's own lines are listed: a library's differ by machine and version."""
    lines: list[str] = []
    seen: set[int] = set()
    current: BaseException | None = error
    while current is not None and id(current) not in seen:
        lines.append(f"{'Caused by ' if seen else ''}{type(current).__name__}: {current}")
        lines += getattr(current, "__notes__", [])
        seen.add(id(current))
        for frame, number in traceback.walk_tb(current.__traceback__):
            if frame.f_globals.get("__name__") == "__main__":
                line = linecache.getline(frame.f_code.co_filename, number).strip()
                lines.append(f"  in {frame.f_code.co_name}: {line}")
        current = current.__cause__ or (
            None if current.__suppress_context__ else current.__context__
        )
    text, cut = clip(without_addresses("\n".join(lines)), limits.DATA_CHARS)
    return Rendered((text,), SHORTENED if cut else "")

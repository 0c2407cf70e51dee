"""Which variables a cell's Python reads, binds and changes in place, as far as its text tells."""

import ast
import functools
import re
from collections.abc import Iterable

_MUTATORS = {
    *("append", "extend", "insert", "remove", "clear", "sort", "reverse", "update", "add"),
    *("discard", "fill", "resize", "pop", "popitem", "setdefault", "fit", "partial_fit"),
}
_ALWAYS_MUTATORS = "pop", "popitem", "setdefault", "fit_transform"


@functools.lru_cache(1024)
def words_in(source: str) -> frozenset[str]:
    """Return everything in a text that could be a name. It need not parse."""
    return frozenset(re.findall(r"[^\W\d]\w*", source))


class Names(ast.NodeVisitor):
    """Visits statements in the order in which Python runs them."""

    def __init__(self, statements: Iterable[ast.AST] = ()) -> None:
        self.reads: set[str] = set()
        """The names that are used before they are bound."""
        self.binds: set[str] = set()
        self.mutates: set[str] = set()
        """The names whose value is changed in place. Those in `mutates_given` came from outside."""
        self.mutates_given: set[str] = set()
        self.augments: set[str] = set()
        """The names before `+=` and the like, which changes some values in place and not others."""
        self.assigns: dict[str, set[str | None]] = {}
        """The parts of each variable that are plainly assigned, with None for any other change."""
        self._read_later: set[str] = set()
        for statement in statements:
            self.visit(statement)
        self.reads |= self._read_later - self.binds

    @property
    def writes(self) -> set[str]:
        return self.binds | self.mutates

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Store):
            self._read([node.id])
        if not isinstance(node.ctx, ast.Load):
            self._bind(node.id)

    def visit_Subscript(self, node: ast.Subscript | ast.Attribute) -> None:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            self._mutate(node)

    visit_Attribute = visit_Subscript

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        for target in node.targets:
            is_part = isinstance(target, ast.Subscript | ast.Attribute)
            if is_part and (part := ast.unparse(target)) not in ast.unparse(node.value):
                self.generic_visit(target)
                self._mutate(target, part)
            else:
                self.visit(target)

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> None:
        if node.value:
            self.visit(node.value)
            self.visit(node.target)

    visit_NamedExpr = visit_AnnAssign

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.visit(node.value)
        if isinstance(node.target, ast.Name):
            self._read([node.target.id])
            self._mutate(node.target)
            self.augments.add(node.target.id)
        self.visit(node.target)

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        for part in (node.iter, node.target, *node.body, *node.orelse):
            self.visit(part)

    visit_AsyncFor = visit_For

    def visit_Expr(self, node: ast.Expr) -> None:
        self.generic_visit(node)
        match node.value:
            case ast.Call(func=ast.Attribute(attr=method) as owner) if method in _MUTATORS:
                self._mutate(owner)

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        in_place = any(
            ast.unparse(e) == "inplace=True" for e in node.keywords if e.arg == "inplace"
        )
        if isinstance(node.func, ast.Attribute) and (
            in_place or node.func.attr in _ALWAYS_MUTATORS
        ):
            self._mutate(node.func)

    def visit_alias(self, node: ast.alias) -> None:
        self._bind((node.asname or node.name).partition(".")[0])

    def visit_FunctionDef(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ) -> None:
        self._read_later |= _free_names(node)
        self._bind(node.name)

    visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.expr) -> None:
        self._read(_free_names(node))

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_Lambda

    def _read(self, names: Iterable[str]) -> None:
        self.reads.update(name for name in names if name not in self.binds)

    def _bind(self, name: str) -> None:
        self.binds.add(name)
        self.assigns.setdefault(name, set()).add(None)

    def _mutate(self, node: ast.expr, part: str | None = None) -> None:
        while isinstance(node, ast.Subscript | ast.Attribute):
            node = node.value
        if isinstance(node, ast.Name):
            self.mutates.add(node.id)
            self.assigns.setdefault(node.id, set()).add(part)
            if node.id not in self.binds:
                self.mutates_given.add(node.id)


def names_in(tree: ast.Module, before_line: int | None = None) -> Names:
    """Return the names of a cell, or of the statements that had ended when it failed at a line."""
    return Names(s for s in tree.body if before_line is None or (s.end_lineno or 0) < before_line)


def _free_names(scope: ast.AST) -> set[str]:
    used, own = set[str](), set[str]()
    for node in ast.walk(scope):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else own).add(node.id)
        elif isinstance(node, ast.arg):
            own.add(node.arg)
    return used - own

"""A fitted scikit-learn estimator as its settings and what it has learned."""

import inspect
import sys
import warnings
from typing import Any

from . import limits
from .columns import table_of_lists
from .frames import table_text
from .objects import describe
from .registry import is_a, is_estimator, is_fitted, steps_of
from .rendered import Rendered, clip, fenced, without_addresses

_WHOLE_VALUES = 1_000
_VALUE_CHARS = 12_000
_LISTED_PARTS = 20
_DIGITS = 6  # Solvers stop at slightly different values on different machines.
_PROPERTIES = "classes_", "coef_", "intercept_", "feature_importances_", "idf_"
_NOTE = "was sent without its largest attributes"


def render_estimator(estimator: Any) -> Rendered:
    """Describe an estimator, with each fitted step of a pipeline and the scores of a search."""
    outline = _Outline()
    with sys.modules["sklearn"].config_context(print_changed_only=True), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Reading a deprecated attribute warns.
        outline.add("Fitted scikit-learn estimator", estimator, "")
    text, cut = clip("\n".join(outline.lines), limits.DATA_CHARS)
    return Rendered((fenced(text),), _NOTE * (cut or outline.cut))


class _Outline:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.cut = False

    def add(self, label: str, estimator: Any, indent: str) -> None:
        settings = " ".join(without_addresses(repr(estimator)).split())
        self.lines.append(f"{indent}{label}: {settings}")
        self.cut |= "..." in settings  # scikit-learn shortens a long repr.
        if not is_fitted(estimator):
            return
        indent += "  "
        steps = steps_of(estimator)
        for name, step in steps:
            self.add(f"step {name!r}", step, indent)
        for name in () if steps else _learned_names(estimator):
            self._add_attribute(name, getattr(estimator, name), indent)

    def _add_attribute(self, name: str, value: Any, indent: str) -> None:
        if name == "cv_results_":
            scores = {k: _rounded(v) for k, v in value.items() if _is_score(k)}
            text, note = table_text(table_of_lists("cv_results_", scores.items()))
            self.lines += [indent + line for line in text.split("\n")]
            self.cut |= bool(note)
        elif name == "transformers_":
            for label, transformer, columns in value:
                self.add(f"{label!r} on {describe(columns, _VALUE_CHARS)[0]}", transformer, indent)
        elif is_estimator(value):
            self.add(name, value, indent)
        elif name == "tree_":
            self.lines.append(f"{indent}tree_: depth {value.max_depth}, {value.n_leaves} leaves")
            self._leave_out(indent, "the splits of the tree")
        elif name == "estimators_" and (len(value) > _LISTED_PARTS or hasattr(value, "shape")):
            self._leave_out(indent, f"estimators_, {len(value)} of them")
        elif name == "estimators_":
            for index, part in enumerate(value):
                self.add(f"estimators_[{index}]", part, indent)
        elif getattr(value, "size", 0) > _WHOLE_VALUES:
            self._leave_out(indent, f"{name}, of shape {value.shape}")
        else:
            text, cut = describe(_rounded(value), _VALUE_CHARS)
            self.lines.append(f"{indent}{name}: {text}")
            self.cut |= cut

    def _leave_out(self, indent: str, what: str) -> None:
        self.lines.append(f"{indent}[Left out: {what}]")
        self.cut = True


def _learned_names(estimator: Any) -> list[str]:
    """Return the attributes that fitting set, without timings or second names for steps."""
    own = [name for name in vars(estimator) if name.endswith("_") and not name.startswith("_")]
    is_search = hasattr(estimator, "cv_results_")  # It passes its best estimator's through.
    computed = [name for name in _PROPERTIES if not is_search and hasattr(estimator, name)]
    names = {*own, *computed} - {"refit_time_", "named_estimators_", "output_indices_"}
    return sorted(name for name in names if not inspect.isroutine(getattr(estimator, name)))


def _is_score(column: str) -> bool:
    return not (column.endswith("_time") or column.startswith("split") or column == "params")


def _rounded(value: Any) -> Any:
    if is_a(value, "numpy", "ndarray", "generic") and value.dtype.kind in "fiubOU":
        value = value.tolist()
    if isinstance(value, list):
        return [*map(_rounded, value)]
    return float(f"{value:.{_DIGITS}g}") + 0.0 if isinstance(value, float) else value

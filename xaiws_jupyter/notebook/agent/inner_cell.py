"""Runs one cell inside the cell that is running, and keeps the kernel whole whatever it does."""

import builtins
import contextlib
import getpass
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from ...prompt.values import clip
from ..kernel.capture import CapturedCell, Output

MAX_PRINTED_CHARS = 200_000
MAX_SHOWN_CHARS = 16 * 2**20
MAX_ERROR_CHARS = 20_000
LEFT_OUT = "…\n[Later output was left out.]\n"


def run_inner_cell(shell: Any, source: str) -> tuple[BaseException | None, int, int]:
    """Return the cell's error, the line of the cell at which that arose, and its count."""
    # Before version 9, IPython counts a cell only when it ends.
    shell.execution_count = max(shell.execution_count, len(shell.history_manager.input_hist_raw))
    if hasattr(shell, "kernel") and shell.should_run_async(
        source, transformed_cell=shell.transform_cell(source)
    ):
        from nest_asyncio2 import apply

        apply()
    with (
        _swapped(shell, "ask_exit", _refuse("exit() would end the kernel")),
        _swapped(shell, "call_pdb", False),
        _swapped(builtins, "input", no_input := _refuse("Nobody can type into this cell")),
        _swapped(getpass, "getpass", no_input),
    ):
        result = shell.run_cell(source, store_history=True)
    sys.stdout.flush()
    sys.stderr.flush()
    error = result.error_before_exec or result.error_in_exec
    frames = traceback.walk_tb(error.__traceback__) if error else ()
    line = next((n for frame, n in frames if frame.f_globals is shell.user_global_ns), 0)
    return error, line, result.execution_count


class OutputLimit:
    """Bounds what one cell sends to the page and to the model."""

    def __init__(self) -> None:
        self._room = {True: MAX_PRINTED_CHARS, False: MAX_SHOWN_CHARS}

    def admit(self, kind: str, content: Output) -> tuple[str, Output] | None:
        """Return the message to send in this one's place, if any."""
        is_printed = kind == "stream"
        if kind == "error":
            texts = [
                clip(e, MAX_ERROR_CHARS)[0] for e in (content["evalue"], *content["traceback"])
            ]
            return kind, content | {"evalue": texts[0], "traceback": texts[1:]}
        if kind in ("clear_output", "update_display_data"):
            return kind, content
        if (room := self._room[is_printed]) < 0:
            return None
        data = [content["text"]] if is_printed else content["data"].values()
        self._room[is_printed] -= 20 + sum(len(e) for e in data if isinstance(e, str | bytes))
        if self._room[is_printed] >= 0:
            return kind, content
        text = content["text"][:room] if is_printed else ""
        return "stream", {"name": content.get("name", "stdout"), "text": text + LEFT_OUT}


@contextlib.contextmanager
def terminal_outputs(source: str) -> Iterator[CapturedCell]:
    """Keep what a cell prints in a terminal, and the figures that it opens."""
    captured, limit, figures = CapturedCell(source), OutputLimit(), _figures()

    def copying(name: str, write: Callable[[str], int]) -> Callable[[str], int]:
        def write_and_keep(text: str) -> int:
            if admitted := limit.admit("stream", {"name": name, "text": text}):
                write(admitted[1]["text"])
                outputs.append(admitted[1])
            return len(text)

        return write_and_keep

    outputs = captured.outputs = []
    with (
        _swapped(sys.stdout, "write", copying("stdout", sys.stdout.write)),
        _swapped(sys.stderr, "write", copying("stderr", sys.stderr.write)),
    ):
        yield captured
    outputs += [_as_output(figure) for figure in _figures() if figure not in figures]


def _figures() -> list[Any]:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    return [each.canvas.figure for each in helpers.Gcf.get_all_fig_managers()] if helpers else []


def _as_output(figure: Any) -> Output:
    from IPython.core.pylabtools import print_figure

    try:
        return {"data": {"image/png": print_figure(figure)}}
    except Exception as error:
        return {"text": clip(f"The figure cannot be drawn: {error}\n", 500)[0]}


def _refuse(reason: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object, **named: object) -> NoReturn:
        raise RuntimeError(f"{reason}. Leave that call out.")

    return refuse


@contextlib.contextmanager
def _swapped(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)

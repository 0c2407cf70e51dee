"""A chat's conversation, with no widget: the turns that it inherits, and its own."""

from binascii import a2b_base64
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from ...conversation.book.cells import tidy_prompt
from ...conversation.book.journal import Place
from ...conversation.book.library import chat_owner
from ...conversation.book.take import Take
from ...errors import InputError, ReplayMiss
from ...events import Emit
from ...prompt.flags import Flags, read_flags
from ...prompt.options import resolve_options
from ...prompt.question import Question, Value, make_question, resolver_for
from ...prompt.values.images import render_image_bytes
from ..calls import with_advice
from ..kernel.workspace import Workspace
from .as_cell import cell_source
from .tools import execute_in_kernel
from .transcript import ChatTurn, read_turns, write_turns

NEVER_ASKS = "Replay mode never asks. Run `%config Grok.mode = 'auto'`, then retry."


class ChatThread:
    """`turns` changes only on the background loop, and is replaced rather than edited."""

    def __init__(self, workspace: Workspace, name: str, flags: Flags) -> None:
        workspace.refresh()
        resolve_options(flags, workspace.settings)  # A bad tool fails the cell, not each message.
        self.workspace, self.name, self.flags = workspace, name, flags
        self._book, self._owner = workspace.book, chat_owner(name)
        with self._book.lock:
            self._book.files.report_problems()
            self.inherited = self._book.history(workspace.run.take, flags.session or "")
            self.turns = read_turns(self._book.files, name)

    def question(
        self, prompt: str, images: Sequence[bytes], model: str, effort: str | None
    ) -> Question:
        """Evaluates the user's references, so it must not run on the background loop."""
        self.workspace.refresh()
        settings = self.workspace.settings
        if settings.mode == "replay":
            raise ReplayMiss(NEVER_ASKS)
        is_default = model == settings.model and self.flags.model is None
        picked = read_flags({"model": None if is_default else model, "effort": effort})
        flags = replace(self.flags, model=picked.model, effort=picked.effort)
        question = make_question(
            tidy_prompt(prompt),
            resolve_options(flags, settings, settings.in_notebook),
            None if flags.raw else resolver_for(self.workspace.namespace),
            [Value.of(f"image {n}", render_image_bytes(data)) for n, data in enumerate(images, 1)],
        )
        return with_advice(question, flags, self.workspace.namespace)

    def images_of(self, turn: ChatTurn) -> list[bytes]:
        """What was attached to a turn, which comes first among the images of its message."""
        if not turn.images:
            return []
        with self._book.lock:
            segments = self._book.files.journal.segments(turn.recording.link)
        parts = segments[0][0].content["content"] if segments else ()
        urls = [part["image_url"] for part in parts if "image_url" in part][: turn.images]
        if len(urls) < turn.images:
            raise InputError("This turn's images are not on this machine. Attach them again.")
        return [a2b_base64(url.partition(",")[2]) for url in urls]

    async def ask(self, question: Question, images: int, index: int, emit: Emit) -> None:
        """Answer as turn `index`. The turns from there on are dropped only if this succeeds."""
        book, kept = self._book, self.turns[:index]
        history = self.inherited + [(self._owner, turn.recording.link) for turn in kept]
        with book.lock:
            take = Take(book.files, self._owner, 0)
            plan = take.planner.plan(question, self._owner, history, look=False, pin=False)
        try:
            execute = partial(execute_in_kernel, self.workspace.shell)
            outcome = await book.answer(take, plan, emit, execute)
            with book.lock:
                book.files.library.release(self._owner)
                self._keep([*kept, ChatTurn(question.prompt, images, outcome.recording)])
        finally:
            self.workspace.status.send()

    def clear(self) -> None:
        with self._book.lock:
            self.inherited = []
            self._keep([])

    def as_cell(self, turn: ChatTurn, cell: str) -> str:
        """The source for a new cell, which gets this very answer though the prompt recurs."""
        self.workspace.refresh()
        source = cell_source(self.workspace, self.flags, turn)
        with self._book.lock:
            self._book.files.journal.put_recordings([(Place(cell, 0, 0), turn.recording)], {})
        return source

    def _keep(self, turns: list[ChatTurn]) -> None:
        self.turns = turns
        write_turns(self._book.files, self.name, turns)

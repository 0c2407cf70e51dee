"""A user who works on two notebooks at random, and judges us by what the page shows alone.

Each simulated answer names its own number, its prompt and the answers that it came after. So the
page is enough to tell what a request should hold, and which answers are stale.
"""

import random
import re
from collections import defaultdict
from typing import NamedTuple

from xaiws_jupyter.testing import Fault, Reply

from .notebook import LOAD

WEIGHTS = {
    "run": 14,
    "run_all": 4,
    "add": 10,
    "edit": 8,
    "regenerate": 4,
    "fail": 3,
    "move": 4,
    "delete": 3,
    "split": 2,
    "merge": 2,
    "duplicate": 2,
    "paste_across": 2,
    "undo": 3,
    "clear": 4,
    "to_markdown_and_back": 1,
    "save": 6,
    "save_as": 2,
    "rename": 2,
    "discard": 2,
    "revert": 2,
    "restart": 2,
}
MAX_CELLS = 7


class Answer(NamedTuple):
    text: str
    prompt: str
    after: tuple

    @property
    def number(self):
        return int(self.text.split()[1])


def prompt_of(cell):
    line, _, prompt = cell["source"].strip().partition("\n")
    return prompt.strip() if cell["cell_type"] == "code" and line == "%%grok" else None


def answer_in(cell):
    """The answer that a cell shows. One that is folded away as earlier is not its answer."""
    for output in cell.get("outputs", ()):
        text = "".join(output.get("data", {}).get("text/plain", ""))
        if found := re.fullmatch(r"Answer \d+ after ([\d ]*)to (.*)", text, re.DOTALL):
            return Answer(text, found[2], tuple(map(int, found[1].split())))
    return None


def is_blank(cell):
    return all("".join(o.get("data", {}).get("text/plain", "?")) == "" for o in cell["outputs"])


class RandomUser:
    """`page` does each action as a front end would, and gives back the cells and the marks."""

    def __init__(self, page, xai, seed):
        self.page, self.xai, self.chance = page, xai, random.Random(seed)
        self.shown = defaultdict(set)
        """Every answer that a page has shown, with the cells that showed it."""
        self.saved = set()
        self.log, self.checked, self.marked, self._prompts = [], 0, 0, 0
        xai.responder = self._respond

    def work(self, steps):
        actions = [name for name in WEIGHTS if hasattr(self.page, name) or name == "fail"]
        for name in ["add"] * 3 + self.chance.choices(actions, map(WEIGHTS.get, actions), k=steps):
            cells = self.page.cells()
            at = self.chance.randrange(1, len(cells)) if len(cells) > 1 else None
            if len(cells) > MAX_CELLS and name in ("add", "split", "duplicate", "paste_across"):
                name = "delete"
            self.log.append((name, at))
            try:
                self._do(name, at, cells)
                self._check_marks()
            except AssertionError as failure:
                shown = [(cell["source"], answer_in(cell)) for cell in self.page.cells()]
                raise AssertionError(f"{failure}\nAfter {self.log}\nPage: {shown}") from failure

    def _do(self, name, at, cells):
        page = self.page
        if name == "add":
            at = self.chance.randint(1, len(cells))
            page.add(at, self._new_source())
            self._run(at)
        elif name in ("save", "save_as", "rename", "discard", "revert", "restart", "undo"):
            getattr(page, name)()
            if name in ("save", "save_as"):
                answered = ((cell["id"], answer_in(cell)) for cell in cells if prompt_of(cell))
                self.saved |= {(id, it.prompt, it.after) for id, it in answered if it}
        elif name == "run_all":
            self._run_all(cells)
        elif at is None:
            return
        elif name == "edit":
            page.edit(at, self._new_source())
            if self.chance.random() < 0.7:
                self._run(at)
        elif name == "move":
            page.move(at, self.chance.randrange(1, len(cells)))
        elif name == "run" or (name == "regenerate" and prompt_of(cells[at])):
            self._run(at, fresh=name == "regenerate")
        elif name == "fail" and prompt_of(cells[at]):
            self.xai.will_answer(Reply("Half", fault=Fault.error("moderation"), fault_after=5))
            page.regenerate(at)
            before, after = answer_in(cells[at]), page.cells()[at]
            assert answer_in(after) is None
            assert not before or before.text in str(after["outputs"]).replace("\\n", "\n")
        elif name not in ("regenerate", "fail"):
            getattr(page, name)(at)

    def _new_source(self):
        """Mostly a new prompt, and now and then an old one again."""
        roll = self.chance.random()
        self._prompts += roll > 0.3
        number = self._prompts if roll > 0.3 else self.chance.randint(0, self._prompts)
        return "%grok reset" if roll < 0.06 else f"%%grok\n# Question {number}\n# Please"

    def _respond(self, request):
        after = "".join(f"{said.split()[1]} " for said in request.assistant_messages)
        number = len(self.xai.requests) + 1
        return Reply(f"Answer {number} after {after}to {request.user_messages[-1]}", chunk=200)

    def _run(self, at, *, fresh=False):
        cells, asked = self.page.cells(), len(self.xai.requests)
        (self.page.regenerate if fresh else self.page.run)(at)
        self._check_run(cells[:at], cells[at], self.page.cells()[at], asked, fresh=fresh)
        assert len(self.xai.requests) - asked in ((1,) if fresh else (0, 1))

    def _run_all(self, cells):
        if any(prompt_of(cell) is None and "%%grok" in cell["source"] for cell in cells):
            return  # A cell that a split or merge left invalid would end the run.
        asked = len(self.xai.requests)
        self.page.run_all()
        after = self.page.cells()
        for at, cell in enumerate(cells):
            self._check_run(after[:at], cell, after[at], asked)

    def _check_run(self, above, before, after, asked, *, fresh=False):
        if not (prompt := prompt_of(before)):
            return
        answer, old = answer_in(after), answer_in(before)
        assert answer and answer.prompt == prompt, after
        histories = {tuple(t.number for t in turns): turns for turns, _ in self._readings(above)}
        assert answer.after in histories, f"{answer} is for none of {list(histories)}"
        if old and old[1:] == answer[1:] and not fresh:
            assert answer == old, "The answer that the cell showed did not replay."
        if answer.number > asked:
            request, turns = self.xai.requests[answer.number - 1], histories[answer.after]
            assert request.user_messages == [*(turn.prompt for turn in turns), prompt]
            assert request.assistant_messages == [turn.text for turn in turns]
            is_taken = any(
                answer_in(c) and answer_in(c)[1:] == answer[1:] for c in self._others(after)
            )
            assert fresh or is_taken or (before["id"], *answer[1:]) not in self.saved, (
                "Bought again."
            )
            self.checked += 1

    def _others(self, cell):
        return [each for each in self.page.cells() if each["id"] != cell["id"]]

    def _check_marks(self):
        cells = self.page.cells()
        assert cells[0]["source"] == LOAD
        for cell in cells:
            if answer := answer_in(cell):
                self.shown[answer].add(cell["id"])
        expected = [stale for _, stale in self._readings(cells)]
        self.page.expect_stale(expected)
        self.marked += all(expected)

    def _readings(self, cells, turns=(), stale=frozenset(), behind=False):
        """Each history that these cells may give, with the cells that are then stale.

        A blank cell must count with an answer that it has shown for its text and history. It may
        count with one that another cell has.
        """
        if not cells:
            yield turns, stale
            return
        cell, *rest = cells
        prompt, answer = prompt_of(cell), answer_in(cell)
        numbers = tuple(turn.number for turn in turns)
        if (
            cell["cell_type"] == "code"
            and re.search("^%grok reset", cell["source"], re.M)
            and not prompt
        ):
            yield from self._readings(rest, (), stale)
        elif prompt and answer:
            is_stale = behind or (answer.prompt, answer.after) != (prompt, numbers)
            marked = stale | {cell["id"]} if is_stale else stale
            yield from self._readings(rest, (*turns, answer), marked, is_stale)
        else:
            fitting = [it for it in self.shown if it[1:] == (prompt, numbers) and is_blank(cell)]
            for it in fitting:
                yield from self._readings(rest, (*turns, it), stale, behind)
            if not any(cell["id"] in self.shown[it] for it in fitting):
                yield from self._readings(rest, turns, stale, behind)

"""Notices a model that has got stuck repeating itself.

Repetition that was asked for looks just like a loop, except that it ends. So no text is judged by
its look alone: its form decides only how long it may go on repeating.

Text is examined in steps at fixed offsets, so the cut of the deltas cannot change a verdict.
"""

import re
from itertools import filterfalse
from math import inf
from typing import Literal, NamedTuple

from .text_forms import SENTENCE_END, Fences, Form, form_of

Kind = Literal["exact", "near_duplicate", "low_novelty"]

STEP_CHARS = 2048
MEMORY_CHARS = 32_768
MIN_REPEATS = 3
PHRASE_WORDS = 5

# How many characters of unbroken repetition make a loop: in thinking, and in an answer.
# The output token limit ends an answer in any case, but nothing else ends thinking.
PATIENCE: dict[Form, dict[Kind, tuple[float, float]]] = {
    "self_talk": {
        "exact": (6_000, 12_000),
        "low_novelty": (12_000, 16_000),
        "near_duplicate": (16_000, 24_000),
    },
    "sentences": {
        "exact": (8_000, 24_000),
        "low_novelty": (24_000, 40_000),
        "near_duplicate": (48_000, 128_000),
    },
    "rows": {
        "exact": (16_000, 64_000),
        "low_novelty": (64_000, inf),
        "near_duplicate": (128_000, inf),
    },
    "figures": {
        "exact": (12_000, 24_000),
        "low_novelty": (256_000, inf),
        "near_duplicate": (256_000, inf),
    },
    "data": {
        "exact": (128_000, inf),
        "low_novelty": (256_000, inf),
        "near_duplicate": (256_000, inf),
    },
}

# In scripts that are written without spaces, each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[^\W\d{_UNSPACED}]+|\d+|[{_UNSPACED}]")
_BREAK = re.compile(rf"{SENTENCE_END.pattern}|\n+")


class Loop(NamedTuple):
    """A repetition that was found in a block of output.

    `clean_chars` is the length of the block before the repetition. The first copy is clean.
    """

    kind: Kind
    clean_chars: int


class LoopDetector:
    """Watches one block of thinking, or of visible text (`prose`), where fenced code is skipped."""

    def __init__(self, *, prose: bool, novelty_threshold: float) -> None:
        self._prose = prose
        self._fences = Fences()
        self._cycle = _Cycle()
        self._phrases = _Phrases(novelty_threshold)
        self._pending = ""
        self._tail = ""
        self._examined = 0
        self._loop: Loop | None = None

    def feed(self, delta: str) -> Loop | None:
        """The loop, from the moment that there is one."""
        if self._loop is None:
            self._pending += delta
            if len(self._pending) >= STEP_CHARS:
                self._examine_pending()
        return self._loop

    def _examine_pending(self) -> None:
        text, at = self._pending, 0
        while self._loop is None and at + STEP_CHARS <= len(text):
            self._loop = self._examine(text[at : at + STEP_CHARS])
            at += STEP_CHARS
        self._pending = "" if self._loop else text[at:]

    def _examine(self, step: str) -> Loop | None:
        self._tail = tail = self._tail[STEP_CHARS - MEMORY_CHARS :] + step
        self._examined = end = self._examined + STEP_CHARS
        visible = self._fences.outside(step) if self._prose else step
        cycle, phrases = self._cycle, self._phrases
        repeated = cycle.advance(tail, end)
        staleness = phrases.advance(step if len(visible) * 2 > len(step) else "", tail, end)
        if not visible or not (repeated or staleness):
            return None

        form = form_of(visible)
        cycle.spent += repeated / PATIENCE[form]["exact"][self._prose]
        if cycle.spent >= 1 and end - cycle.start >= MIN_REPEATS * cycle.period:
            return Loop("exact", cycle.clean_chars)
        if staleness:
            if form == "self_talk" and phrases.has_new_words:
                form = "sentences"  # It may be working through a list of things.
            phrases.spent += len(visible) / PATIENCE[form][staleness][self._prose]
            # A long passage may be quoted again in full, so a verbatim run gets all its repeats.
            if phrases.spent >= 1 and not (repeated and cycle.start <= phrases.start + STEP_CHARS):
                return Loop(staleness, phrases.clean_chars())
        return None


class _Cycle:
    """The run at the end of the text in which one unit repeats character for character."""

    def __init__(self) -> None:
        self.period = self.start = self.clean_chars = 0
        self.spent = 0.0

    def advance(self, tail: str, end: int) -> int:
        """How many characters the run has gained. `tail` ends at offset `end` of the block."""
        if self.period and tail.endswith(tail[-STEP_CHARS - self.period : -self.period]):
            return STEP_CHARS
        # Searching a reversed copy takes linear time, where rfind() can take quadratic.
        backwards = tail[::-1]
        self.period, self.spent = max(backwards.find(backwards[:STEP_CHARS], 1), 0), 0.0
        if not self.period:
            return 0
        at = len(tail) - STEP_CHARS
        while at > self.period and tail[at - 1] == tail[at - 1 - self.period]:
            at -= 1
        self.start = self.clean_chars = end - len(tail) + at
        # The text before the unit may end as the unit does, which puts `at` inside a sentence.
        for found in _BREAK.finditer(tail, at - self.period):
            if found.end() >= at:
                self.clean_chars += (found.end() - at) * (found.end() - at < self.period)
                break
        return len(tail) - at


class _Phrases:
    """The run of steps that consist of phrases used before, whatever numbers stand in them."""

    def __init__(self, threshold: float) -> None:
        self.spent = 0.0
        self.start = 0
        self.has_new_words = False
        self._threshold = threshold
        self._opening = ""
        # Words, numbers and the hashes of phrases, in two generations so that memory is bounded.
        self._recent: set[str | int] = set()
        self._older: set[str | int] = set()

    def advance(self, step: str, tail: str, end: int) -> Kind | None:
        """How `step` repeats earlier text, if it does."""
        tokens = _TOKEN.findall(step.lower())[1:-1]  # The step's edges may cut a word in two.
        phrases = _phrases_of(tokens)
        unseen = set(phrases).difference(self._recent).difference(self._older)
        kind: Kind | None = None
        if phrases and _share_of_old_words(phrases, unseen) >= self._threshold:
            new_tokens = set(tokens).difference(self._recent).difference(self._older)
            self.has_new_words = not all(map(str.isdigit, new_tokens))
            varies = new_tokens or len(unseen) > (1 - self._threshold) * len(phrases)
            kind = "near_duplicate" if varies else "low_novelty"
            if not self._opening:
                self._opening, self.start = tail, end - STEP_CHARS
        else:
            self._opening, self.spent = "", 0.0
        self._recent.update(phrases, tokens)
        if end % MEMORY_CHARS == 0:
            self._older, self._recent = self._recent, set()
        return kind

    def clean_chars(self) -> int:
        """The end of the last sentence, up to the run's first step, that was mostly new."""
        text = self._opening
        seen: set[str] = set()
        clean = at = 0
        for found in _BREAK.finditer(text):
            words = _words_of(_TOKEN.findall(text[at : found.end()].lower()))
            pairs = {" ".join(words[i : i + 2]) for i in range(max(len(words) - 1, 1))}
            at = found.end()
            if len(pairs - seen) * 2 > len(pairs):
                clean = at
            seen |= pairs
        if len(text) - at > STEP_CHARS:  # No sentence ends near the run.
            return self.start
        return self.start + STEP_CHARS - len(text) + clean


def _words_of(tokens: list[str]) -> list[str]:
    return list(filterfalse(str.isdigit, tokens))


def _phrases_of(tokens: list[str]) -> list[int]:
    words = _words_of(tokens)
    return list(map(hash, zip(*(words[i:] for i in range(PHRASE_WORDS)), strict=False)))


def _share_of_old_words(phrases: list[int], unseen: set[int]) -> float:
    """A word is old if any phrase that holds it is, so that one changed word counts only once."""
    old = int.from_bytes(bytes([phrase not in unseen for phrase in phrases]))
    covered = 0
    for shift in range(PHRASE_WORDS):
        covered |= old << 8 * shift
    return covered.bit_count() / (len(phrases) + PHRASE_WORDS - 1)

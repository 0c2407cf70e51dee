import random
import tracemalloc

import pytest

from xaiws_jupyter.policy.loops import LoopDetector

from support import loop_corpus as corpus
from support.loop_corpus import INTRO, PARAGRAPHS, endless, novel_text, verdict
from support.streams import needs_streams

LOOPS = corpus.loops() | corpus.more_loops()
LEGITIMATE = corpus.legitimate() | corpus.more_legitimate()
LOOKS_LIKE_CSV = "words and commas"

in_both = pytest.mark.parametrize("prose", [False, True], ids=["thinking", "answer"])


@in_both
def test_loops_are_stopped_and_what_came_before_is_kept(prose):
    found = {name: verdict(text, prose=prose)[0] for name, text in LOOPS.items()}

    assert [name for name, loop in found.items() if not loop] == [LOOKS_LIKE_CSV] * prose
    assert min(loop.clean_chars for loop in found.values() if loop) >= len(INTRO.strip())


@in_both
def test_repetition_that_was_asked_for_is_not_stopped(prose):
    assert [name for name, text in LEGITIMATE.items() if verdict(text, prose=prose)[0]] == []


@in_both
@needs_streams
def test_no_recorded_stream_is_stopped(prose):
    assert {verdict(text, prose=prose)[0] for text in corpus.recorded_blocks().values()} == {None}


@pytest.mark.parametrize("unit", ["It is still unclear. ", "".join(PARAGRAPHS), "答案不对。"])
@pytest.mark.parametrize("lead_chars", [0, 2040, 70_001])
def test_exactly_one_copy_of_the_unit_is_clean(unit, lead_chars):
    lead = novel_text(lead_chars) + "That much is clear. "

    loop, _ = verdict(lead + unit * (30_000 // len(unit)), prose=True)

    assert loop == ("exact", len(lead + unit))


def test_a_loop_with_a_counter_is_cut_after_its_first_line():
    lead = novel_text(50_000) + ".\n"
    lines = [f"Wait, let me look at row {n} once more.\n" for n in range(1000)]

    loop, _ = verdict(lead + "".join(lines), prose=False)

    assert loop == ("near_duplicate", len(lead + lines[0]))


@pytest.mark.parametrize("name", ["one doubt", "apology and code", "typos", "shuffled sentences"])
def test_the_cut_of_the_deltas_does_not_change_the_verdict(name):
    text, rng = LOOPS[name], random.Random(0)
    detector, at, loop = LoopDetector(prose=True, novelty_threshold=0.85), 0, None
    while not loop and at < len(text):
        size = rng.choice([0, 1, 3, 50, 5000])
        loop, at = detector.feed(text[at : at + size]), at + size

    assert loop == verdict(text, prose=True, delta=1)[0]
    assert loop == verdict(text, prose=True, delta=len(text))[0]
    assert detector.feed("Something new.") == loop is not None


@pytest.mark.parametrize("fence", ["```text\n", "~~~\r\n", "1. ```\n", "````md\n```\n"])
@pytest.mark.parametrize("lead_chars", [10, 2045])
def test_fenced_code_is_skipped_in_an_answer_but_not_in_thinking(fence, lead_chars):
    text = novel_text(lead_chars) + "\n" + fence + PARAGRAPHS[0] * 300

    assert verdict(text, prose=True)[0] is None
    assert verdict(text, prose=False)[0].kind == "exact"


@pytest.mark.parametrize("code", ["```\nx = 1\n```\n", "```x``` is inline code.\n"])
def test_a_loop_after_code_is_stopped(code):
    assert verdict(code + endless(PARAGRAPHS[0]), prose=True)[0].kind == "exact"


def test_new_text_between_repetitions_starts_the_count_again():
    text = "".join(PARAGRAPHS[0] * 40 + novel_text(3000, seed) for seed in range(20))

    assert verdict(text, prose=False)[0] is None


def test_the_threshold_sets_how_much_may_change_in_a_loop():
    rng = random.Random(0)
    text = endless(lambda n: f"It could also be that {corpus.invented_word(rng)} explains it. ")

    assert verdict(text, prose=False, threshold=0.99)[0] is None
    assert verdict(text, prose=False, threshold=0.7)[0].kind == "near_duplicate"


def test_memory_does_not_grow_with_the_text():
    def peak_bytes(text):
        tracemalloc.start()
        verdict(text, prose=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(novel_text(500_000)) < 1.2 * peak_bytes(novel_text(100_000))

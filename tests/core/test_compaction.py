"""Keeping a request within the model's window, and its images within their budget."""

import random

import pytest

from xaiws_jupyter.policy.compaction import choose_cut, is_near_window
from xaiws_jupyter.policy.images import PLACEHOLDER
from xaiws_jupyter.policy.items import Item, message
from xaiws_jupyter.policy.recovery import NUDGE
from xaiws_jupyter.testing import Fault, Reply

from support.loop_corpus import novel_text
from support.talk import calling, look_up, noise

pytestmark = pytest.mark.anyio


def is_summary(request):
    return request.user_messages[0].startswith("Summarise")


def summarising(request):
    return "THE GIST" if is_summary(request) else "Fine"


def test_compaction_starts_16_384_tokens_before_the_window():
    assert not is_near_window(483_616, 500_000) and is_near_window(483_617, 500_000)


def test_a_cut_keeps_pairs_whole_and_the_last_turn_too_unless_it_overflows():
    rng, window, cuts_inside = random.Random(0), 4_000, 0
    for _ in range(2_000):
        items, turns = [], []
        for _ in range(rng.randint(1, 4)):
            turns.append(len(items))
            items.append(message("user", "x" * rng.choice([10, 3_000])))
            for _ in range(rng.randint(0, 3)):
                count, output = rng.randint(1, 2), "x" * rng.choice([10, 6_000])
                items += [Item({"type": "reasoning"}), *[Item({"type": "function_call"})] * count]
                items += [Item({"type": "function_call_output", "output": output})] * count
                items += [NUDGE] * rng.randint(0, 1)
        start, force, overflowing = rng.choice(turns), rng.random() < 0.7, rng.random() < 0.5

        cut = choose_cut(items, start, window, force=force, overflowing=overflowing)

        kinds = [item.kind for item in items[cut:]]
        assert kinds.count("function_call") == kinds.count("function_call_output")
        assert start <= cut < len(items) and (cut > start or not force or start == turns[-1])
        if cut not in turns:
            cuts_inside += 1
            too_long = is_near_window(sum(item.tokens for item in items[turns[-1] :]), window)
            assert overflowing and cut > turns[-1] and (too_long or start == turns[-1])
    assert cuts_inside


async def test_reported_usage_near_the_window_compacts_before_the_next_request(xai, talk):
    xai.responder = summarising
    xai.will_answer(Reply("A", context_tokens=483_000), Reply("B", context_tokens=483_616))
    await talk.ask("One")
    assert (await talk.ask("Two")).notes == ()

    answer = await talk.ask("Three")

    summary, asked = xai.requests[2:]
    assert "[user] One\n\n[assistant] A" in summary.user_messages[0]
    assert asked.user_messages[0].endswith("THE GIST") and asked.user_messages[-1] == "Three"
    assert "compacted" in answer.notes[0] and talk.view.told("Summarising")
    assert (await talk.ask("Four")).notes == () and len(talk.session.turns) == 4


@pytest.mark.parametrize("known_window", [8_000, None])
async def test_a_conversation_far_longer_than_the_window_goes_on(xai, talk_with, known_window):
    talk = talk_with(context_window=known_window)
    xai.context_window, xai.responder = 8_000, summarising

    for n in range(40):
        assert await talk.text(novel_text(3_000, n)) == "Fine"

    assert any(request.rejected for request in xai.requests) == (known_window is None)
    summaries = [each for each in xai.requests if is_summary(each) and not each.rejected]
    assert len(summaries) > 2 and all("THE GIST" in s.user_messages[0] for s in summaries[1:])
    if known_window:
        after = next(each for each in xai.requests if each.user_messages[0].endswith("THE GIST"))
        assert len(after.user_messages) == 3, "The summary, a recent turn, and the prompt."


async def test_an_overflow_earns_one_compaction_only(xai, talk):
    await talk.ask("One")
    xai.will_answer(Fault.error("too_long"), "THE GIST", Fault.error("too_long", variant=2))

    assert (await talk.fails()).kind == "too_long" and len(xai.requests) == 4


async def test_a_summary_that_never_comes_changes_nothing(xai, talk):
    await talk.ask("One")
    xai.will_answer(Fault.error("too_long"), Reply(thinking="Hm."))

    assert "no summary" in str(await talk.fails())
    await talk.ask("Two")
    assert xai.requests[-1].user_messages == ["One", "Two"]


async def test_compacting_on_request_keeps_the_last_turn_whole(xai, talk):
    xai.responder = summarising
    xai.will_answer(calling(), calling(), "A", calling(), Reply(thinking="Hm."), calling(), "B")
    await talk.ask("One", tools=[look_up])
    assert await talk.session.compact() is False
    await talk.ask("Two", tools=[look_up])

    assert (await talk.session.compact(), await talk.session.compact()) == (True, False)

    await talk.ask("Three")
    request = xai.requests[-1]
    assert request.user_messages[1] == "Two" and len(request.tool_results) == 2


async def test_one_long_turn_is_compacted_between_its_tool_rounds(xai, talk_with):
    def look_up(topic: str) -> str:
        return novel_text(6_000)

    rounds = iter([*[calling()] * 12, "Fine"])
    xai.context_window = 8_000
    xai.responder = lambda request: "THE GIST" if is_summary(request) else next(rounds)

    assert await talk_with(context_window=8_000).text(tools=[look_up]) == "Fine"
    assert not any(request.rejected for request in xai.requests)


def test_compaction_leaves_replay_and_the_cells_above_it_alone(xai, notebook):
    xai.responder = summarising
    for name in ("one", "two", "three"):
        notebook.run(f"%%grok\n{name}", id=name)
    notebook.run("%grok compact")
    notebook.run("%%grok\nfour")
    assert xai.requests[-1].user_messages[1:] == ["three", "four"]
    assert "4 turns" in notebook.run("%grok history").stdout

    notebook.save()
    notebook.restart()
    notebook.run_all()
    assert len(xai.requests) == 5
    notebook.run("%%grok\nfive", id="five")
    assert xai.requests[-1].user_messages[0].endswith("THE GIST")

    notebook.run("%%grok\nTHREE", id="three")
    assert xai.requests[-1].user_messages == ["one", "two", "THREE"]
    notebook.run("%%grok\nONE", id="one")
    notebook.run("%%grok\nFIVE", id="five")
    assert xai.requests[-1].user_messages == ["ONE", "two", "THREE", "four", "FIVE"]


async def show(talk, xai, seed):
    """The images that went with a request that showed a new one."""
    answer = await talk.ask("See $`it`", values={"it": noise(seed)})
    return xai.requests[-1].images, answer.notes


async def test_the_newest_images_fill_the_budget_and_an_omitted_one_stays_out(xai, talk_with):
    talk = talk_with(max_request_image_bytes=40_000)
    await show(talk, xai, 0)
    (_, second), notes = await show(talk, xai, 1)
    assert notes == ()

    (kept, _), notes = await show(talk, xai, 2)
    assert kept == second and "left out" in notes[0]
    assert PLACEHOLDER in xai.requests[-1].user_messages[0]

    talk.session.settings.max_request_image_bytes = 10**7
    images, notes = await show(talk, xai, 0)
    assert (len(images), images[0], notes) == (3, second, ())


def test_an_image_that_a_cell_left_out_still_reaches_the_cells_above_it(xai, notebook):
    notebook.run("%config Grok.max_request_image_bytes = 1")
    notebook.run(
        "from PIL import Image\nfirst, second = (Image.new('L', (32, 32), n) for n in (0, 9))"
    )
    notebook.run("%%grok\nSee $`first`")
    notebook.run("%%grok\nDescribe it", id="above")
    assert "left out" in notebook.run("%%grok\nSee $`second`").markdown

    notebook.run("%%grok\nDescribe it again", id="above")

    assert xai.requests[-1].images == xai.requests[0].images != xai.requests[2].images


async def test_the_newest_image_is_sent_even_if_it_alone_is_over_budget(xai, talk_with):
    talk = talk_with(max_request_image_bytes=1)

    assert [len((await show(talk, xai, seed))[0]) for seed in range(2)] == [1, 1]


async def test_an_image_refused_in_one_tool_round_is_not_sent_in_the_next(xai, talk):
    seeds = iter(range(2))

    def look_up(topic: str):
        return noise(next(seeds))

    xai.will_answer(calling(), Fault.error("image"), calling(), "Fine")

    await talk.ask(tools=[look_up])

    assert [len(request.images) for request in xai.requests] == [0, 1, 0, 1]

"""Long runs, unstored and stored. A third of the turns meet a random fault at a random event."""

import asyncio
import gc
import random
import threading
from collections import Counter
from typing import get_args

import psutil
import pytest

from xaiws_jupyter import XaiwsError
from xaiws_jupyter.testing import ERRORS, Fault, Reply
from xaiws_jupyter.testing.wordings import Envelope

from support.talk import until

pytestmark = pytest.mark.anyio
PASSING = {"capacity", "degraded", "internal", "rate_limit", "connection_limit"}
TURNS, STORED_TURNS, TURNS_PER_CONVERSATION = 2_000, 1_000, 10


def random_fault(rng):
    """A fault, and whether the turn must survive it."""
    if rng.random() < 0.02:
        return Fault.hang(), True
    kind = rng.choice([*ERRORS, *["drop", "close", "frame"] * 4])
    if kind == "drop":
        return Fault.drop(), True
    if kind == "close":
        return Fault.close(rng.choice([1000, 1001, 1011])), True
    if kind == "frame":
        return Fault.frame(rng.choice(["{", "null", b"\xff\x00"])), False
    envelope, variant = rng.choice(get_args(Envelope)), rng.randrange(len(ERRORS[kind]))
    return Fault.error(kind, envelope, variant=variant), kind in PASSING


class Model:
    """Gives each prompt one answer. The first attempt meets the fault, and says other words."""

    def __init__(self, rng):
        self.rng, self.fault, self.compacted = rng, None, False

    def __call__(self, request):
        prompt, fault, self.fault = request.user_messages[-1], self.fault, None
        if prompt.startswith("Summarise"):
            self.compacted = True
            return "Summary"
        if fault:
            return Reply("Wrong words", "Wrong", fault=fault, fault_after=self.rng.randint(-18, -1))
        return Reply(f"Answer é🙂 to {prompt}", f"On {prompt}", chunk=self.rng.randint(2, 9))


def check_history(request, history, compacted):
    prompts = request.user_messages[compacted:]
    assert prompts == (history[-len(prompts) :] if compacted else history)
    assert request.assistant_messages == [f"Answer é🙂 to {each}" for each in prompts[:-1]]


async def resources(xai, talks):
    await asyncio.gather(*(talk.session.close() for talk in talks))
    await until(lambda: not xai._service.peers)
    gc.collect()
    sockets = psutil.Process().net_connections("tcp")
    return threading.active_count(), len(sockets)


async def test_every_turn_gives_its_exact_answer_or_a_clear_error_and_nothing_grows(xai, talk_with):
    rng = random.Random(4)
    model = xai.responder = Model(rng)
    talks = [talk_with(url=url) for url in (xai.url, xai.url, xai.http_url)]
    for talk in talks:
        await talk.ask("Warm up")
    before, tasks, outcomes = await resources(xai, talks), len(asyncio.all_tasks()), Counter()

    for turn in range(TURNS):
        if turn % TURNS_PER_CONVERSATION == 0:
            talk, history, model.compacted = rng.choice(talks), [], False
            talk.session.reset()
            xai.requests.clear()
            assert xai.open_connections <= 4
            # The garbage collector closes httpx's generators in bursts of tasks that soon end.
            await until(lambda: len(asyncio.all_tasks()) <= tasks + 4)
        fault, survivable = random_fault(rng) if rng.random() < 1 / 3 else (None, True)
        model.fault, prompt = fault, f"turn {turn}"
        talk.session.settings.timeout_ms = 300 if fault == Fault.hang() else None
        try:
            answer = await asyncio.wait_for(talk.ask(prompt), 60)
        except XaiwsError as error:
            assert not survivable and 2 <= len(str(error).splitlines()) <= 3, error
            outcomes["failed"] += 1
            continue
        assert (answer.text, answer.thinking) == (f"Answer é🙂 to {prompt}", f"On {prompt}")
        assert talk.view.thinking == answer.thinking
        history.append(prompt)
        check_history(xai.requests[-1], history, model.compacted)
        outcomes["recovered" if fault else "clean"] += 1

    after = await resources(xai, talks)
    assert all(now <= then for now, then in zip(after, before, strict=True)), (before, after)
    await until(lambda: len(asyncio.all_tasks()) <= tasks)
    assert outcomes["recovered"] > 250 and outcomes["failed"] > 250, outcomes


def test_a_stored_chain_always_holds_exactly_the_cells_above(xai, open_notebook):
    """Ten cells are rewritten over and over, while sockets drop and stored responses expire."""
    rng, outcomes = random.Random(5), Counter()
    model = xai.responder = Model(rng)
    notebook = open_notebook(XAIWS_STORE="1", XAIWS_LIVE_VIEW="none")
    notebook.run("%load_ext xaiws_jupyter")

    for turn in range(STORED_TURNS):
        if turn % TURNS_PER_CONVERSATION == 0:
            history, model.compacted = [], False
            xai.repeat_ids = rng.choice([True, "cycle", False])
        if rng.random() < 0.15:
            rng.choice([xai.drop_connections, xai.drop_connections, xai.forget_stored])()
        fault, survivable = random_fault(rng) if rng.random() < 1 / 3 else (None, True)
        if fault == Fault.hang():
            fault = Fault.drop()
        model.fault, prompt = fault, f"turn {turn}"
        cell = f"cell-{turn % TURNS_PER_CONVERSATION}"

        result = notebook.kernel.wait(notebook.send(f"%%grok\n{prompt}", id=cell))

        if result.error:
            assert not survivable and len(result.error.splitlines()) <= 3, result.error
            outcomes["failed"] += 1
        elif result.text != f"Answer é🙂 to {prompt}":
            # Output that xAI could not store is kept, and here it is the wrong words.
            assert fault.wording in ERRORS["storage"] and "may be missing" in result.markdown
            notebook.delete(cell)
        else:
            history.append(prompt)
            check_history(xai.requests[-1], history, model.compacted)
            body = xai.requests[-1].body
            items = len(body["input"]) if "previous_response_id" in body else 0
            outcomes[("full", "from the head", "from the checkpoint")[min(items, 2)]] += 1

    assert len(outcomes) == 4 and min(outcomes.values()) > 15, outcomes
    assert xai.open_connections <= 1

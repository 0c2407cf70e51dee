"""2,000 turns, a third of them with a random fault at a random event."""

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
TURNS, TURNS_PER_CONVERSATION = 2_000, 10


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


async def resources(xai, talks):
    await asyncio.gather(*(talk.session.close() for talk in talks))
    await until(lambda: not xai._service.peers)
    gc.collect()
    sockets = psutil.Process().net_connections("tcp")
    return threading.active_count(), len(sockets), len(asyncio.all_tasks())


async def test_every_turn_gives_its_exact_answer_or_a_clear_error_and_nothing_grows(xai, talk_with):
    rng = random.Random(4)
    model = xai.responder = Model(rng)
    talks = [talk_with(url=url) for url in (xai.url, xai.url, xai.http_url)]
    for talk in talks:
        await talk.ask("Warm up")
    before, outcomes = await resources(xai, talks), Counter()

    for turn in range(TURNS):
        if turn % TURNS_PER_CONVERSATION == 0:
            talk, history, model.compacted = rng.choice(talks), [], False
            talk.session.reset()
            xai.requests.clear()
            assert xai.open_connections <= 4 and len(asyncio.all_tasks()) <= before[2] + 4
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
        seen = xai.requests[-1]
        prompts = seen.user_messages[model.compacted :]
        history.append(prompt)
        assert prompts == (history[-len(prompts) :] if model.compacted else history)
        assert seen.assistant_messages == [f"Answer é🙂 to {each}" for each in prompts[:-1]]
        outcomes["recovered" if fault else "clean"] += 1

    after = await resources(xai, talks)
    assert all(now <= then for now, then in zip(after, before, strict=True)), (before, after)
    assert outcomes["recovered"] > 250 and outcomes["failed"] > 250, outcomes

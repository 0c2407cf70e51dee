"""The spending cap, against what the simulator bills, under faults, threads and batches."""

import asyncio
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from xaiws_jupyter import LimitError, Session, XaiwsError, ask, ask_each
from xaiws_jupyter.conversation.spending import LEDGER
from xaiws_jupyter.events import TICKS_PER_USD
from xaiws_jupyter.policy.budget import Budget, Quote, Verdict
from xaiws_jupyter.testing import Fault, Reply

from support.talk import MID_TEXT, until

CENT = 10**8
FEW = 5
LOOPING = "Wait, let me check that again. " * 1_000


@given(
    st.integers(1, 500),
    st.integers(1, 10**4),
    st.integers(1, 300),
    st.floats(0, 0.6),
    st.randoms(use_true_random=False),
)
def test_requests_of_like_cost_pass_the_cap_by_few(concurrency, cost, fitting, losses, chance):
    """The first guess may be a thousandth of the cost, and replies come in any order."""
    budget, quote, cap = Budget(), Quote("sort", 1, 9), cost * fitting
    flying, billed, replies = [], 0, 0
    while flying or budget.judge(cap) is not Verdict.REACHED:
        while len(flying) < concurrency and budget.judge(cap) is Verdict.SEND:
            process = len(flying) % 3
            flying.append((process, budget.hold(process, quote, cap)))
            billed += cost
        budget.release(*flying.pop(chance.randrange(len(flying))))
        if replies and chance.random() < losses:
            budget.lose(quote)
        else:
            budget.settle(quote, cost, reported=True)
            replies += 1
    assert billed <= cap + 4 * cost and not budget.holds


def test_requests_lost_before_any_reply_are_priced_again_by_the_first():
    budget, quote = Budget(), Quote("sort", 1, 9)
    assert [budget.lose(quote) for _ in range(3)] == [10] * 3
    budget.settle(quote, 500, reported=True)
    assert (budget.reported, budget.estimated) == (500, 1_500)


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(
    threads=st.integers(0, 40),
    batches=st.integers(1, 4),
    fitting=st.integers(5, 40),
    faults=st.floats(0, 0.4),
    seed=st.integers(0, 2**16),
)
def test_the_bill_stays_near_the_cap(xai, monkeypatch, threads, batches, fitting, faults, seed):
    monkeypatch.setenv("XAIWS_FAMILY", f"{os.getpid()}-{os.urandom(4).hex()}")
    monkeypatch.setenv("XAIWS_MAX_COST_USD", str(fitting / 10))
    xai.billed_ticks, chance = 0, random.Random(seed)

    def respond(request):
        priced = {"cost_ticks": chance.randint(9, 10) * CENT, "wait_s": chance.random() / 50}
        if not xai.billed_ticks or chance.random() >= faults:
            return Reply("An answer.", **priced)
        return chance.choice(
            [
                Reply(LOOPING, chunk=2_000, **priced),
                Reply(fault=Fault.drop(), **priced),
                Reply("Cut off here", fault=Fault.drop(), fault_after=MID_TEXT, **priced),
                Reply("Cut off", fault=Fault.error("internal"), fault_after=MID_TEXT, **priced),
                Fault.error("capacity"),
            ]
        )

    def spend(work):
        while True:
            try:
                work()
            except XaiwsError as error:
                if "spending cap" in str(error):
                    return

    xai.responder = respond
    works = [lambda: ask("One")] * threads + [lambda: ask_each(["Row"] * 200)] * batches
    with ThreadPoolExecutor(len(works)) as pool:
        list(pool.map(spend, works))

    assert (fitting - FEW) * 8 * CENT <= xai.billed_ticks <= (fitting + FEW) * 10 * CENT


@pytest.mark.anyio
@pytest.mark.parametrize(
    "step",
    [
        Fault.drop(),
        Reply("Cut off here", fault=Fault.drop(), fault_after=MID_TEXT),
        Reply(LOOPING, chunk=2_000),
        Fault.error("moderation"),
    ],
    ids=["dropped", "cut off", "looping", "moderated"],
)
async def test_requests_that_never_get_a_cost_still_reach_the_cap(xai, step):
    xai.responder = lambda request: step
    async with Session(max_cost_usd=0.05) as session:
        for _ in range(20):
            with pytest.raises(XaiwsError) as raised:
                await session.ask("Hi")

    assert isinstance(raised.value, LimitError) and len(xai.requests) < 20
    assert LEDGER.totals()[0] == 0 and LEDGER.totals()[1] >= 0.05 * TICKS_PER_USD


@pytest.mark.anyio
async def test_a_request_counts_while_in_flight_and_when_stopped_but_not_when_refused(xai):
    xai.will_answer(Fault.error("parameter"), Fault.hang())
    async with Session() as session:
        with pytest.raises(XaiwsError):
            await session.ask("Hi")
        assert LEDGER.totals() == (0, 0)

        asking = asyncio.ensure_future(session.ask("Hi"))
        await until(lambda: len(xai.requests) == 2)
        in_flight = sum(LEDGER.totals()) / TICKS_PER_USD
        assert LEDGER.spent_usd == 0
        asking.cancel()
        await asyncio.wait([asking])

    assert LEDGER.spent_usd == in_flight > 0

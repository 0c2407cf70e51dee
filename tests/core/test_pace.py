"""The pace of a batch against the simulator's limits, on simulated time."""

import heapq
import itertools
import random
from typing import NamedTuple

import pytest

from xaiws_jupyter.policy.pace import Limit, Pace, Window, gives_up_on_limit, stated_limit
from xaiws_jupyter.testing.controls import Controls
from xaiws_jupyter.testing.limits import RateLimits
from xaiws_jupyter.testing.wordings import Refusal


class Outcome(NamedTuple):
    rate: float
    refused_share: float
    failed: int


def run_batch(
    rows, *, row_s=2.0, trip_s=0.05, tokens=100, colleague_rate=0, busy=0, seed=0, **limits
):
    """Each request takes up to `trip_s` to reach the server, and as long to be refused.

    The share `busy` of the timers fire up to a tenth of a second late.
    """
    controls, chance, order = Controls(None, True), random.Random(seed), itertools.count()
    vars(controls).update(limits)
    server, pace, window = RateLimits(controls), Pace(0), Window(512)
    line, refusals, events = list(range(rows)), [0] * rows, []
    now = in_flight = failed = 0

    def later(delay_s, *event):
        heapq.heappush(events, (now + delay_s, next(order), *event))

    if colleague_rate:
        later(0, "colleague", 0, 0, "")
    while line or in_flight:
        may_send = line and in_flight < window.rows
        if may_send and (not events or now + pace.wait_s(now) <= events[0][0]):
            now += pace.wait_s(now) + (chance.random() < busy) * chance.random() / 10
            later(trip_s * chance.uniform(0.8, 1), "arrives", line.pop(0), pace.send(now), "")
            in_flight += 1
            continue
        at, _, event, row, number, message = heapq.heappop(events)
        now = max(now, at)
        if event == "answered":
            in_flight -= 1
            window.succeed()
        elif event == "refused":
            in_flight -= 1
            refusals[row] += 1
            pace.refuse(now, number, stated_limit(message, tokens), 0, 2)
            if gives_up_on_limit(refusals[row], pace.stalls, 3):
                failed += 1
            else:
                line.insert(32, row)
        else:
            try:
                server.admit(at, "grok", tokens)
                outcome = row_s * chance.uniform(0.9, 1.1), "answered", row, number, ""
            except Refusal as refusal:
                outcome = trip_s, "refused", row, number, str(refusal)
            if event == "colleague":
                outcome = chance.expovariate(colleague_rate), "colleague", 0, 0, ""
            later(*outcome)
    return Outcome(rows / now, sum(refusals) / (rows + sum(refusals)), failed)


def cases(number):
    """Yield a seeded source of chance, and a network drawn from it."""
    for seed in range(number):
        chance = random.Random(seed)
        yield chance, {"trip_s": chance.uniform(0.001, 0.06), "seed": seed}


def test_six_thousand_rows_at_the_entry_tier_take_under_fifty_seconds():
    for chance, network in cases(10):
        busy = chance.choice([0, 0.04])
        outcome = run_batch(6_000, busy=busy, requests_per_second=150, **network)
        assert outcome.rate >= 120 and outcome.refused_share < 0.02 and not outcome.failed, network


@pytest.mark.parametrize("states_limits", [True, False])
def test_any_limit_is_found_with_few_refusals(states_limits):
    for chance, network in cases(40):
        limit = chance.choice([1, 2, 10, 37, *chance.sample(range(2, 100), 4)])
        rows = 60 * limit if states_limits else 120 * limit
        limits = {"requests_per_second": limit, "states_limits": states_limits}
        outcome = run_batch(rows, row_s=chance.uniform(0.05, 3), **network, **limits)
        assert outcome.rate >= 0.8 * limit and not outcome.failed, network
        assert outcome.refused_share < 0.1, network


@pytest.mark.parametrize("states_limits", [True, False])
def test_a_limit_on_tokens_fails_no_row(states_limits):
    for chance, network in cases(15):
        rows_a_minute = chance.choice([40, chance.randint(40, 1_000)])
        tokens = chance.randint(50, 5_000)
        limits = {"tokens_per_minute": rows_a_minute * tokens, "states_limits": states_limits}
        outcome = run_batch(6 * rows_a_minute, tokens=tokens, **network, **limits)
        assert outcome.rate >= 0.8 * rows_a_minute / 60 and not outcome.failed, network
        assert outcome.refused_share < (0.1 if states_limits else 0.25), network


def test_a_batch_makes_room_for_a_colleague_who_takes_half_the_limit():
    for chance, network in cases(15):
        limit = chance.choice([10, 37, 150])
        outcome = run_batch(
            30 * limit, colleague_rate=limit / 2, requests_per_second=limit, **network
        )
        assert outcome.rate >= 0.15 * limit and not outcome.failed, network
        assert outcome.refused_share < 0.15, network


def test_a_limit_that_never_lifts_ends_in_failure_after_more_than_a_minute():
    outcome = run_batch(1, requests_per_second=0)
    assert outcome.failed == 1 and 60 < 1 / outcome.rate < 200


def test_the_limit_that_was_met_is_read_from_among_those_listed():
    said = "Requests per Second (actual/limit): 2/2, Requests per Minute (actual/limit): 5/60"
    assert stated_limit(said, 1) == Limit(2, 1, True)
    assert stated_limit("Tokens per Minute (actual/limit): 65605/6000.", 50) == Limit(2, 60, False)
    assert stated_limit("Requests per Second (actual/limit): 0/0", 1) is None

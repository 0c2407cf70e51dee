"""The budgets for replay, retry and recovery, and the hidden follow-ups."""

import asyncio

import pytest

from xaiws_jupyter import LoopDetected
from xaiws_jupyter.policy.failures import Kind
from xaiws_jupyter.policy.recovery import Budget, Recoveries, Verdict
from xaiws_jupyter.policy.retry import Circumstances, Remedy, backoff_s, choose_remedy
from xaiws_jupyter.testing import Fault, Reply

from support.loop_corpus import novel_text
from support.talk import calling, look_up, midway, until

pytestmark = pytest.mark.anyio
UNIT = "Wait, let me check that again. "
THINKS_IN_CIRCLES = Reply("Never said", "A fair start. " + UNIT * 1_000, chunk=500)
TALKS_IN_CIRCLES = Reply("A fair start. " + UNIT * 1_000, "Sound thinking.", chunk=500)


@pytest.mark.parametrize("fault", [Fault.drop(), Fault.close(), Fault.error("connection_limit")])
async def test_one_replay_before_output_needs_no_retry_budget(xai, talk_with, fault):
    talk, acknowledged = talk_with(max_retries=0), Reply(fault=fault, fault_after=2)
    xai.will_answer(acknowledged, "Fine", acknowledged, acknowledged, midway(fault))

    assert await talk.text() == "Fine" and talk.view.told("Reconnecting") == 1
    assert (await talk.fails()).kind == "connection" and len(xai.requests) == 4
    assert (await talk.fails()).kind == "connection" and len(xai.requests) == 5


@pytest.mark.parametrize("fault", [Fault.drop(), Fault.close(1011), Fault.error("degraded")])
async def test_an_abandoned_attempt_leaves_no_trace(xai, either_transport, talk, fault):
    abandoned = Reply("Abandoned words", "Abandoned thought", fault=fault, fault_after=-1)
    xai.will_answer(abandoned, Reply("Fine", "Fresh."))

    answer = await talk.ask()

    assert (answer.text, answer.thinking, talk.view.thinking) == ("Fine", "Fresh.", "Fresh.")
    assert talk.view.told("Retry 1 of 3")
    await talk.ask()
    assert "Abandoned" not in str(xai.requests[-1].body)


async def test_retries_run_out_and_the_next_request_has_its_own(xai, talk_with):
    talk = talk_with(max_retries=2)
    xai.will_answer(*[Fault.error("capacity")] * 5, "Fine")

    error = await talk.fails()

    assert "retried 2 times" in str(error) and len(xai.requests) == 3
    assert await talk.text() == "Fine"


async def test_replay_retry_and_loop_recovery_do_not_share_a_budget(xai, talk_with):
    talk = talk_with(max_retries=1)
    troubles = [Fault.error("capacity"), Fault.drop()]
    xai.will_answer(*troubles, THINKS_IN_CIRCLES, *troubles, "Fine")

    assert await talk.text() == "Fine"


def test_a_lost_reference_has_a_budget_of_its_own():
    spent, attempt = [Remedy.REPLAY, Remedy.BACK_OFF], Circumstances(continued=True)

    def remedy(kind, used, attempt=attempt):
        return choose_remedy(kind, attempt, used, retries=1)

    assert remedy(Kind.LOST_REFERENCE, spent) is Remedy.FULL_HISTORY
    assert remedy(Kind.LOST_REFERENCE, [Remedy.FULL_HISTORY]) is Remedy.FAIL
    assert remedy(Kind.LOST_REFERENCE, [], attempt._replace(saw_output=True)) is Remedy.FAIL
    assert remedy(Kind.CONNECTION, [Remedy.FULL_HISTORY]) is Remedy.REPLAY


def test_the_wait_doubles_up_to_a_minute_with_jitter_but_never_undercuts_the_server():
    assert [backoff_s(n, 2, 0, 0) for n in (1, 2, 3, 6, 5_000)] == [2, 4, 8, 60, 60]
    assert backoff_s(2, 2, 0, 0.5) == 3.5
    assert backoff_s(1, 2, 90, 0.9) == 90


async def test_retry_after_is_honoured_and_the_wait_can_be_stopped(xai, either_transport, talk):
    xai.will_answer(*(Fault.error("rate_limit", retry_after_s=wait) for wait in (120, 3_600)))
    asking = asyncio.ensure_future(talk.ask())

    await until(lambda: talk.view.told("Retry 1 of 3 in 120 s"))
    asking.cancel()

    assert "wait of 3600 s" in str(await talk.fails()) and len(xai.requests) == 2


async def test_a_retry_never_repeats_a_finished_tool_call(xai, talk):
    topics = []

    def look_up(topic: str) -> str:
        topics.append(topic)
        return "Found"

    lost = calling("lost", fault=Fault.drop(), fault_after=-1)
    xai.will_answer(lost, calling("kept"), midway(Fault.drop()), "Fine")

    assert await talk.text(tools=[look_up]) == "Fine"
    assert (topics, xai.requests[-1].tool_results) == (["kept"], ["Found"])


async def test_a_server_that_never_answered_fails_fast(xai, either_transport, talk):
    xai.stop()

    error = await talk.fails()

    assert error.kind == "unreachable" and f"127.0.0.1:{xai.port}" in str(error)
    assert not talk.view.told("Retry")


async def test_a_server_that_restarts_is_waited_for(xai, either_transport, talk_with):
    talk = talk_with(max_retries=1_000, retry_base_delay_ms=10)
    await talk.ask("One")
    xai.stop()
    asking = asyncio.ensure_future(talk.ask("Two"))

    await until(lambda: talk.view.told("Retry 2"))
    xai.start()
    await asking

    assert xai.requests[-1].user_messages == ["One", "Two"]


async def test_a_later_response_that_only_thinks_gets_one_hidden_follow_up(xai, talk):
    silent = Reply(thinking="Hm.")
    xai.will_answer(calling(), silent, "Fine", calling(), silent, calling(), silent)

    assert await talk.text("One", tools=[look_up]) == "Fine"
    assert talk.view.told("only thought") and "only thinking" in xai.requests[2].user_messages[-1]

    answer = await talk.ask("Two", tools=[look_up])
    assert "no answer" in answer.notes[0] and len(xai.requests) == 7
    assert [prompt for prompt, _ in talk.session.turns] == ["One", "Two"]


async def test_a_first_response_that_only_thinks_is_left_alone(xai, talk):
    xai.will_answer(Reply(thinking="Hm."))

    answer = await talk.ask()

    assert (answer.text, answer.thinking, len(xai.requests)) == ("", "Hm.", 1)
    assert "no answer" in answer.notes[0]


@pytest.mark.parametrize(("loop", "sealed"), [(THINKS_IN_CIRCLES, 0), (TALKS_IN_CIRCLES, 1)])
async def test_a_loop_is_stopped_sanitised_and_asked_again(xai, talk, loop, sealed):
    xai.will_answer(loop, "Fine")

    answer = await talk.ask("Why?")

    assert answer.text == "Fine" and "repeat itself" in answer.notes[0]
    assert (
        answer.thinking.count(UNIT) <= 1 and talk.view.thinking.strip() == answer.thinking.strip()
    )
    retry = xai.requests[1]
    (kept,) = retry.assistant_messages
    assert kept.startswith("A fair start. ") and kept.count(UNIT) == 1 and "repeating" in kept
    assert retry.user_messages[0] == "Why?" and "Do not repeat" in retry.user_messages[1]
    assert sum("encrypted_content" in item for item in retry.context) == sealed
    assert retry.connection == 2


async def test_recovery_compacts_a_long_history_and_keeps_8_kb_of_the_loop(xai, talk):
    await talk.ask(novel_text(100_000))
    xai.will_answer(Reply(novel_text(20_000) + UNIT * 1_000, chunk=500), "Summary", "Fine")

    answer = await talk.ask("Why?")

    retry = xai.requests[-1]
    assert retry.user_messages[0].endswith("Summary") and "compacted" in answer.notes[1]
    assert 8_000 < len(retry.assistant_messages[0]) < 8_300


async def test_a_failed_compaction_ends_the_recovery(xai, talk):
    await talk.ask(novel_text(100_000))
    xai.will_answer(THINKS_IN_CIRCLES, Fault.error("credits"))

    assert (await talk.fails()).kind == "credits" and len(xai.requests) == 3


async def test_a_hidden_turn_keeps_the_cooldown_and_a_real_one_ends_it(xai, talk):
    xai.will_answer(*[THINKS_IN_CIRCLES] * 3, "Fine")

    assert "looped again soon" in str(await talk.fails(error=LoopDetected))
    assert len(xai.requests) == 2
    assert await talk.text("Again") == "Fine"
    assert xai.requests[2].user_messages == ["Again"]


async def test_a_limit_of_zero_still_stops_a_loop_but_sends_nothing_more(xai, talk_with):
    talk = talk_with(loop_recovery_limit=0)
    await talk.ask(novel_text(100_000))
    xai.will_answer(TALKS_IN_CIRCLES)

    assert "turned off" in str(await talk.fails(error=LoopDetected))
    assert (talk.view.text, len(xai.requests)) == ("A fair start. " + UNIT, 2)


async def test_a_spent_budget_pauses_recovery_until_the_next_message(xai, talk_with):
    talk = talk_with(loop_recovery_cooldown_ms=1)
    slow = Reply(thinking=UNIT * 1_000, chunk=500, wait_s=0.02)
    xai.will_answer(*[slow] * 4, "Fine")

    error = await talk.fails(error=LoopDetected)

    assert "paused until an earlier one ages out or you send another" in str(error)
    assert len(xai.requests) == 3 and await talk.text() == "Fine"


async def test_a_window_of_zero_makes_a_spent_budget_permanent(xai, talk_with):
    talk = talk_with(loop_recovery_limit=1, loop_recovery_budget_ms=0)
    xai.will_answer(THINKS_IN_CIRCLES, "Fine", THINKS_IN_CIRCLES)

    assert await talk.text() == "Fine"
    assert "used all its automatic recoveries" in str(await talk.fails(error=LoopDetected))


def test_each_recovery_ages_out_by_itself():
    budget = Budget(limit=2, cooldown_s=600, window_s=1_800)
    twice = Recoveries().after_recovery(0).after_recovery(600)

    assert [twice.judge(now, budget) for now in (1_199, 1_200, 1_799, 1_800)] == [
        Verdict.COOLDOWN,
        Verdict.PAUSED,
        Verdict.PAUSED,
        Verdict.RECOVER,
    ]
    assert twice.after_recovery(1_800).judge(2_400, budget) is Verdict.RECOVER


def test_the_limit_binds_only_in_a_window_longer_than_its_cooldowns():
    twice = Recoveries().after_recovery(0).after_recovery(600)

    assert twice.judge(1_200, Budget(2, 600, window_s=1_200)) is Verdict.RECOVER
    assert twice.judge(1_200, Budget(2, 600, window_s=1_201)) is Verdict.PAUSED


async def test_the_novelty_threshold_reaches_the_detector(xai, talk_with):
    words = novel_text(40_000).replace(".", "").split()
    text = "".join(f"It could also be that {word}ish explains it. " for word in words)
    xai.responder = lambda request: Reply("Fine", text, chunk=5_000)

    assert await talk_with(loop_novelty_threshold=1, loop_recovery_limit=0).text() == "Fine"
    await talk_with(loop_novelty_threshold=0.5, loop_recovery_limit=0).fails(error=LoopDetected)

"""A socket's life: liveness, idleness, age, keepalive and shutdown."""

import asyncio
import socket
import threading

import psutil
import pytest

from xaiws_jupyter import Grok
from xaiws_jupyter.policy.liveness import Clocks, Limits, Verdict, check, takes_requests
from xaiws_jupyter.testing import ERRORS, Fault, Reply

from support.talk import MID_TEXT, midway, until

pytestmark = pytest.mark.anyio
DEFAULTS = Limits(ping_after_s=15, grace_s=285, idle_s=300, max_age_s=1_440)


@pytest.mark.parametrize(
    ("given", "ping_and_grace"),
    [
        ({}, (15, 285)),
        ({"timeout_ms": 900_000}, (15, 885)),
        ({"timeout_ms": 10_000}, (5, 5)),
        ({"timeout_ms": 900_000, "liveness_timeout_ms": 1_000}, (15, 1)),
    ],
)
def test_the_liveness_window_follows_the_stream_timeout_unless_overridden(given, ping_and_grace):
    assert Limits.of(Grok(**given)) == (*ping_and_grace, 300, 1_440)


@pytest.mark.parametrize(
    ("since", "verdict"),
    [
        (Clocks(opened=99, heard=14.9, pinged=None, went_idle=None), Verdict.WAIT),
        (Clocks(opened=99, heard=15, pinged=None, went_idle=None), Verdict.PING),
        (Clocks(opened=999, heard=900, pinged=None, went_idle=None), Verdict.PING),
        (Clocks(opened=999, heard=299, pinged=284, went_idle=None), Verdict.WAIT),
        (Clocks(opened=999, heard=300, pinged=285, went_idle=None), Verdict.SILENT),
        (Clocks(opened=999, heard=299, pinged=None, went_idle=299), Verdict.WAIT),
        (Clocks(opened=999, heard=0, pinged=None, went_idle=300), Verdict.IDLE),
        (Clocks(opened=1_440, heard=0, pinged=None, went_idle=None), Verdict.TOO_OLD),
    ],
)
def test_what_is_due_with_the_default_limits(since, verdict):
    assert check(since, DEFAULTS)[0] is verdict


def test_a_socket_takes_no_request_after_three_quarters_of_its_life():
    assert takes_requests(18 * 60 - 1, DEFAULTS) and not takes_requests(18 * 60, DEFAULTS)


async def test_a_quiet_socket_that_answers_pings_outlives_the_window(xai, talk_with):
    talk, gate = talk_with(ping_interval_ms=50, liveness_timeout_ms=1_500), threading.Event()
    xai.will_answer(Reply("Worth the wait", gate=gate, gate_after=2))
    asking = asyncio.ensure_future(talk.text())

    await until(lambda: xai.pings > 1_550 / 50)
    gate.set()

    assert (await asking, xai.connections) == ("Worth the wait", 1)


async def test_any_frame_counts_as_life_when_pongs_never_come(xai, talk_with):
    talk, gate = talk_with(ping_interval_ms=10, liveness_timeout_ms=1_500), threading.Event()
    xai.answer_pings = False
    xai.will_answer(Reply("Alive", gate=gate))
    asking = asyncio.ensure_future(talk.text())

    for count in range(1, 21):
        await until(lambda count=count: xai.pings >= count)
        await asyncio.sleep(0.08)
        xai.send_to_all({"type": "ping"})
    gate.set()

    assert (await asking, xai.connections) == ("Alive", 1)


async def test_a_silent_server_fails_the_request(xai, either_transport, talk_with):
    talk = talk_with(timeout_ms=200, max_retries=0)
    xai.responder = lambda request: midway(Fault.hang())

    error = await talk.fails()

    assert error.kind == "connection" and "silent" in str(error)


async def test_silence_before_output_is_replayed(xai, talk_with):
    talk = talk_with(ping_interval_ms=10, liveness_timeout_ms=500)
    xai.will_answer(Fault.hang())
    xai.responder = lambda request: "Fine"

    assert await talk.text() == "Fine" and talk.view.told("Reconnecting")


async def test_an_idle_socket_closes_and_the_next_turn_reconnects(xai, talk_with):
    talk = talk_with(idle_timeout_ms=20)
    await talk.ask("One")

    await until(lambda: xai.open_connections == 0)
    await talk.ask("Two")

    assert (xai.requests[1].connection, xai.requests[1].user_messages) == (2, ["One", "Two"])
    assert talk.view.notices == []


async def test_an_ageing_socket_is_replaced_before_a_request(xai, talk):
    await talk.ask()
    await asyncio.sleep(0.8)
    talk.session.settings.max_age_ms = 1_000

    await talk.ask()

    assert xai.requests[1].connection == 2
    await until(lambda: xai.open_connections <= 1)


async def test_the_maximum_age_interrupts_and_retries_an_active_request(xai, talk_with):
    talk = talk_with(max_age_ms=700)
    xai.will_answer(Reply("Abandoned words", gate=threading.Event(), gate_after=MID_TEXT))
    xai.responder = lambda request: "Fine"

    assert await talk.text() == "Fine" and xai.requests[1].connection == 2


async def test_a_connection_limit_frame_retires_an_idle_socket(xai, talk):
    await talk.ask()

    xai.send_to_all(ERRORS["connection_limit"][0].wrap("typed"))
    await until(lambda: xai.open_connections == 0)

    await talk.ask()
    assert talk.view.notices == []


@pytest.mark.skipif(not hasattr(socket, "TCP_KEEPIDLE"), reason="no such socket option here")
async def test_tcp_keepalive_is_on(xai, talk):
    await talk.ask()

    (ours,) = [c for c in psutil.Process().net_connections() if c.raddr[1:] == (xai.port,)]
    with socket.fromfd(ours.fd, ours.family, ours.type) as tcp:
        assert tcp.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert tcp.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 15


def test_timers_run_while_a_cell_blocks_and_shutdown_closes_the_socket(xai, notebook):
    notebook.run("%config Grok.idle_timeout_ms = 300")
    blocked = notebook.send("from xaiws_jupyter import ask\nask('One')\ninput()")
    xai.wait_for_requests(1)
    asyncio.run(until(lambda: xai.open_connections == 0))
    notebook.kernel.client.get_stdin_msg(timeout=60)
    notebook.kernel.client.input("")
    notebook.kernel.wait(blocked)

    notebook.run("%config Grok.idle_timeout_ms = None")
    notebook.run("%%grok\nTwo")
    assert xai.open_connections == 1
    process = notebook.kernel.manager.provisioner.process
    notebook.kernel.client.shutdown()

    assert process.wait(60) == 0
    asyncio.run(until(lambda: xai.open_connections == 0))

"""Async tools, which are awaited on the kernel's own loop."""

import pytest

from xaiws_jupyter.testing import Fault, Reply

TOOLS = """
import asyncio, pathlib, time
order, both = [], asyncio.Barrier(2)

async def serve(reader, writer):
    while line := await reader.readline():
        writer.write(line.upper())

server = await asyncio.start_server(serve, "127.0.0.1", 0)
reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())

async def shout(word: str):
    writer.write(word.encode() + b"\\n")
    async with asyncio.timeout(60):
        return (await reader.readline()).decode().strip()

async def meet():
    await both.wait()
    return "met"

async def fail(cancelled: bool):
    raise asyncio.CancelledError() if cancelled else KeyError("gap")

async def consult():
    return ask("Inner?")

async def hold(blocking: bool = False):
    try:
        print("holding", flush=True)
        time.sleep(600 * blocking)
        while not pathlib.Path("go").exists():
            await asyncio.sleep(0.01)
        for _ in range(20):
            await asyncio.sleep(0.01)
    finally:
        order.append("tool")
    print("released")

async def nest(blocking: bool):
    await asyncio.gather(meet(), asyncio.create_task(hold(blocking)))
"""


@pytest.fixture
def notebook(notebook):
    notebook.run(TOOLS)
    return notebook


def test_tools_use_a_client_from_top_level_await_and_run_together(notebook, xai, replay):
    calls = [("shout", {"word": "hi"}), ("meet", {}), ("meet", {})]
    xai.will_answer(Reply(calls=calls), "A", Reply(calls=calls), "B")

    assert notebook.run("%%grok --tool shout --tool meet\nGo.").text == "A"
    assert notebook.run("await asyncio.sleep(0)\nask('Go.', tools=[shout, meet])").text == "'B'"

    assert xai.requests[1].tool_results == xai.requests[3].tool_results == ["HI", "met", "met"]
    assert notebook.run("await shout('after')").text == "'AFTER'"
    replay(notebook)


def test_failures_go_back_to_the_model_and_a_tool_may_ask(notebook, xai):
    calls = [("fail", {"cancelled": True}), ("fail", {"cancelled": False}), ("consult", {})]
    xai.will_answer(Reply(calls=calls), "Inner.", "Done.")
    notebook.run("%%grok --tool fail --tool consult\nGo.")
    results = ["Error: CancelledError: ", "Error: KeyError: 'gap'", "Inner."]
    assert xai.requests[-1].tool_results == results


def test_queued_cells_do_not_start_early(notebook, xai):
    xai.will_answer(Reply(calls=[("hold", {})]), "Done.")
    running = notebook.send("%%grok --tool hold\nGo.")
    queued = [notebook.send("order.append('first')\nprint('one')")]
    notebook.kernel.until(lambda: "holding" in running.stdout)
    queued.append(notebook.send("order.append('second')\nprint('two')"))
    (notebook.path.parent / "go").touch()

    for result in (running, *queued):
        notebook.kernel.wait(result)

    assert notebook.kernel.value("order") == "['tool', 'first', 'second']"
    assert (running.text, running.stdout) == ("Done.", "holding\nreleased\n")
    assert [each.stdout for each in queued] == ["one\n", "two\n"]
    assert len(running.records) == 1


def test_sockets_still_connect_retry_and_time_out_afterwards(notebook, xai, echo):
    xai.will_answer(Reply(calls=[("shout", {"word": "hi"})]), "Done.", Fault.drop())
    notebook.run("%%grok --tool shout\nGo.")
    assert notebook.run("%%grok\nagain").text == "AGAIN"
    assert notebook.run("ask_each(['a', 'b', 'c'])").text == "['A', 'B', 'C']"

    xai.will_answer(Fault.hang())
    notebook.run("%config Grok.timeout_ms = 2000")
    assert notebook.run("%%grok\nanyone?").text == "ANYONE?"


@pytest.mark.parametrize("blocking", [False, True])
def test_an_interrupt_ends_the_tool_and_the_kernel_lives_on(notebook, xai, blocking):
    shout = Reply(calls=[("shout", {"word": "hi"})])
    xai.will_answer(Reply(calls=[("nest", {"blocking": blocking})]), shout, "Done.")
    running = notebook.send("%%grok --tool nest\nGo.")
    notebook.kernel.until(lambda: "holding" in running.stdout)
    notebook.kernel.interrupt()

    assert "Stopped" in notebook.kernel.wait(running).error
    after = notebook.run("await asyncio.sleep(0.05)\norder")
    assert (after.text, after.stderr, running.stderr) == ("['tool']", "", "")
    assert notebook.run("%%grok --tool shout\nGo.").text == "Done."

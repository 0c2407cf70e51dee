"""What the kernel benchmarks share: a simulator in another process, and a clean home."""

import contextlib
import multiprocessing
import os
import random
import tempfile
import threading
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

from xaiws_jupyter.testing import Reply, Request, Simulator

FIRST_WORD = "Zulu"
_TABLES = "MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS"
OFFLINE = {f"LITELLM_LOCAL_{table}": "True" for table in (*_TABLES, "POLICY_TEMPLATES")} | {
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
}
"""Without these, LiteLLM downloads its tables and tokenizers, and Daft reports its use."""


def prose(chars: int, seed: str) -> str:
    """Sentences that never repeat, with some inline Markdown, as answers have."""
    chance, words = random.Random(seed), [FIRST_WORD]
    for _ in range(chars // 4):
        word = "".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 8)))
        forms = "{}", "{},", "{}.", "{}.\n\n", "`{}`", "**{}**"
        words.append(chance.choices(forms, (80, 7, 7, 2, 2, 2))[0].format(word))
    return " ".join(words).replace("\n ", "\n")[:chars]


def _respond(request: Request) -> Reply:
    """A prompt starts with the number of deltas that it wants, and the milliseconds between."""
    prompt = request.user_messages[-1]
    if request.body.get("tools") and request.context[-1].get("type") != "function_call_output":
        return Reply("", calls=[(request.body["tools"][0]["name"], {"a": 1})])
    deltas, gap_ms = map(int, prompt.rpartition("</cell>")[2].split()[:2])
    if request.body.get("text", {}).get("format"):
        return Reply(str({"rows": list(range(deltas))}).replace("'", '"'))
    return Reply(prose(4 * deltas, prompt[:100]), thinking="Thinking.", delay_s=gap_ms / 1e3)


def _serve(parent: Connection) -> None:
    with Simulator(keep_requests=False) as simulator:
        simulator.responder, simulator.context_window = _respond, 10**9
        parent.send(simulator.env)
        threading.Event().wait()


@contextlib.contextmanager
def workbench() -> Iterator[Path]:
    """Points the environment at the server and at an empty home, which it yields."""
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,))
    server.start()
    try:
        with tempfile.TemporaryDirectory() as home:
            for name in [name for name in os.environ if name.startswith(("XAIWS_", "PI_XAI"))]:
                del os.environ[name]
            folders = "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "IPYTHONDIR", "PI_CODING_AGENT_DIR"
            os.environ.update(ours.recv() | dict.fromkeys(folders, home))
            yield Path(home)
    finally:
        server.terminate()


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)

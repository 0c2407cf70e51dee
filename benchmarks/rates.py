"""Rows a second against a server with limits, for `ask_each` and for other tools.

Usage: PYTHONPATH=tests python benchmarks/rates.py [--peers PYTHON ...] [--only NAME ...]
Every contender runs at its defaults, in a process of its own. The server takes 2 s a row.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from os import environ
from pathlib import Path

from bench import OFFLINE, print_table, workbench

from xaiws_jupyter.testing import Reply, Simulator

ROW_S = 2
US = "xaiws-jupyter"
SCRIPT = """
import json, os, time
key = os.environ["XAI_API_KEY"]
base = os.environ["XAIWS_URL"].removesuffix("/responses").replace("ws", "http", 1)
texts = [f"Parcel {{n}} came late." for n in range({rows})]
{load}
began, cpu = time.perf_counter(), time.process_time()
{ask}
seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
print("\\n" + json.dumps([seconds, cpu, sum(answer == "bad" for answer in answers)]))
"""
# What each loads, what it runs, and its rows: fewer for the peers, to bound their time.
CONTENDERS = {
    US: (
        "from xaiws_jupyter import ask_each",
        'answers = ask_each("Good or bad? $`text`", {"text": texts}, on_error="skip")',
        6_000,
    ),
    "LOTUS": (
        "import lotus, pandas\nfrom lotus.models import LM\n"
        'lotus.settings.configure(lm=LM("openai/responses/grok-4.7", api_base=base, api_key=key))',
        'answers = pandas.DataFrame({"text": texts}).sem_map("Good or bad? {text}")["_map"]',
        1_280,
    ),
    "Daft": (
        "import daft\nfrom daft.functions import prompt\n"
        'daft.set_provider("openai", api_key=key, base_url=base)',
        'frame = daft.from_pydict({"text": ["Good or bad? " + text for text in texts]})\n'
        'answer = prompt(daft.col("text"), model="grok-4.7").alias("answer")\n'
        'answers = frame.select(answer).to_pydict()["answer"]',
        1_280,
    ),
    "chatlas": (
        "import asyncio\nfrom chatlas import ChatOpenAI, parallel_chat_text\n"
        'chat = ChatOpenAI(model="grok-4.7", api_key=key, base_url=base)',
        'answers = asyncio.run(parallel_chat_text(chat, ["Good or bad? " + t for t in texts]))',
        220,
    ),
}
# A limit's name, its controls, the rows, and the rows a second that it allows.
LIMITS = [
    ("2 a second", {"requests_per_second": 2}, 90, 2),
    ("10 a second", {"requests_per_second": 10}, 450, 10),
    ("37 a second", {"requests_per_second": 37}, 1_600, 37),
    ("37 a second, not stated", {"requests_per_second": 37, "states_limits": False}, 1_600, 37),
    ("12,000 tokens a minute", {"tokens_per_minute": 12_000}, 3_600, 20),
    ("50 sockets", {"max_sockets": 50}, 1_000, 25),
]


def run(
    name: str, python: str, rows: int, timeout_s: int, **limits: object
) -> tuple[float, list[str]]:
    """Return the rows a second, and the rest of a line of the table."""
    load, ask, _ = CONTENDERS[name]
    with Simulator(keep_requests=False) as xai, tempfile.TemporaryDirectory() as folder:
        vars(xai).update(limits, responder=lambda request: Reply("bad", wait_s=ROW_S))
        script = Path(folder, "label.py")
        script.write_text(SCRIPT.format(rows=rows, load=load, ask=ask))
        env = {key: value for key, value in environ.items() if key != "XAIWS_FAMILY"}
        options = {"env": env | OFFLINE | xai.env, "cwd": folder, "timeout": timeout_s}
        try:
            ended = subprocess.run([python, script], capture_output=True, text=True, **options)
        except subprocess.TimeoutExpired:
            return 0, [f"{rows:,}", f"not done in {timeout_s} s", f"{xai.over_limit:,}", "", ""]
    if ended.returncode:
        print(f"{name}: {ended.stderr[-600:]}", file=sys.stderr)
        return 0, [f"{rows:,}", "fails", f"{xai.over_limit:,} requests", "", ""]
    seconds, cpu_s, answered = json.loads(ended.stdout.splitlines()[-1])
    return answered / seconds, [
        f"{rows:,}",
        f"{answered / seconds:.1f}",
        f"{xai.over_limit / (xai.over_limit + answered):.1%}",
        f"{rows - answered:,}",
        f"{cpu_s / rows * 1e3:.1f} ms",
    ]


def python_with(package: str, pythons: list[str]) -> str:
    """Return the first of these interpreters that has the package."""
    probe = f"import importlib.util as u; raise SystemExit(not u.find_spec({package!r}))"
    found = next(each for each in pythons if not subprocess.run([each, "-c", probe]).returncode)
    return str(Path(found).absolute())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="+", help="interpreters with the peers, which conflict")
    parser.add_argument("--only", nargs="+", choices=[*CONTENDERS, "limits"])
    options = parser.parse_args()
    chosen = options.only or [*(CONTENDERS if options.peers else [US]), "limits"]
    columns = ["Rows", "Rows a second", "Refused", "Rows failed", "CPU a row"]
    with workbench():
        table = []
        for name in filter(chosen.__contains__, CONTENDERS):
            python = sys.executable if name == US else python_with(name.lower(), options.peers)
            table.append(
                [name, *run(name, python, CONTENDERS[name][2], 150, requests_per_second=150)[1]]
            )
        print_table(["At 150 requests a second", *columns], table)
        table = []
        for limit, controls, rows, allowed in LIMITS if "limits" in chosen else ():
            rate, line = run(US, sys.executable, rows, 300, **controls)
            table.append([limit, *line, f"{rate / allowed:.0%}"])
        print_table(["Limit", *columns, "Of the limit"], table)


if __name__ == "__main__":
    main()

"""A batch that replays from a large export, on a machine that has never seen it."""

import json
import sys

from bench import print_table, workbench

from xaiws_jupyter.conversation.record import Call, Recording, link_of
from xaiws_jupyter.digests import digest, nonce, stamp_of
from xaiws_jupyter.document.history import history_digest
from xaiws_jupyter.document.record import make_record
from xaiws_jupyter.events import Usage
from xaiws_jupyter.prompt.question import Sent
from xaiws_jupyter.recording.export import lines_of, write_export
from xaiws_jupyter.recording.journal_format import Memo

from support.kernel import Kernel
from support.notebook import LOAD, Notebook

PROMPT = "Is review {} good or bad? The parcel came late."
SETUP = "import json, time\nprompts = [{!r}.format(n) for n in range({})]"
PEAK_KB = "int(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
READ = f"(time.perf_counter(), {PEAK_KB} * 1024)"
BATCH = "from xaiws_jupyter import ask_each\nassert len(ask_each(prompts)) == len(prompts)"


def answer(row: int) -> Recording:
    sent = Sent(digest("salt", PROMPT.format(row)), digest("salt", history_digest(())))
    call = Call(sent.key, 0, "xaiws-simulator", "bad", usage=Usage(12, 0, 1, 0, 300_000))
    return Recording(nonce(), "salt", sent, (call,), link_of(call))


def main(rows: int = 100_000) -> None:
    table = []
    with workbench() as home:
        memo = Memo("batch", make_record(stamp_of(BATCH), []), ("any",))
        lines = lines_of(memo, map(answer, range(rows)))
        write_export(home / "large.grok.jsonl", lines, keep_others=False)
        for name, mode in {"Replay mode": "replay", "First run": "auto", "Again": "auto"}.items():
            path = home / "large.ipynb"
            notebook = Notebook(path, lambda cwd, **env: Kernel(cwd, env), XAIWS_MODE=mode)
            notebook.write(LOAD, "load")
            notebook.write(BATCH, "batch")
            notebook.save()
            notebook.kernel.run(f"{SETUP.format(PROMPT, rows)}\nbefore = {READ}")
            notebook.run_all()
            change = f"print(json.dumps([now - then for now, then in zip({READ}, before)]))"
            seconds, grown = json.loads(notebook.kernel.run(change).stdout)
            notebook.kernel.kill()
            table.append([name, f"{seconds:.1f} s", f"{grown / 1e6:.0f} MB"])
    print_table([f"{rows:,} rows from an export", "Time", "Growth of peak memory"], table)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

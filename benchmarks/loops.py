"""The loop detector's hits, false stops and cost. Run: python benchmarks/loops.py"""

import json
import statistics
import sys
import time
from pathlib import Path

from xaiws_jupyter.policy.loops import LoopDetector

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import loop_corpus as corpus

DELTA_CHARS = 4


def report_verdicts() -> None:
    sets = {
        "loops, first set": corpus.loops(),
        "loops, second set": corpus.more_loops(),
        "legitimate, first set": corpus.legitimate(),
        "legitimate, second set": corpus.more_legitimate(),
        "recorded blocks": corpus.recorded_blocks(),
    }
    for title, texts in sets.items():
        for prose in (False, True):
            verdicts = [corpus.verdict(text, prose=prose) for text in texts.values()]
            stops = [read for loop, read in verdicts if loop]
            line = f"{title}, as {'an answer' if prose else 'thinking'}: "
            line += f"stopped {len(stops)} of {len(texts)}"
            if stops:
                line += f", median after {statistics.median(stops):,.0f} characters"
            print(line)


def seconds_to_feed(deltas: list[str]) -> float:
    feed = LoopDetector(prose=True, novelty_threshold=0.85).feed
    start = time.process_time()
    for delta in deltas:
        feed(delta)
    return time.process_time() - start


def report_cost() -> None:
    texts = {
        "sentences": corpus.novel_text(1_000_000),
        "JSON records": json.dumps([{"id": n, "name": "Sample item"} for n in range(30_000)]),
        "zeros": "0, " * 340_000,
    }
    for name, text in texts.items():
        for size in (10_000, 16_000, 1_000_000):
            deltas = [text[at : at + DELTA_CHARS] for at in range(0, size, DELTA_CHARS)]
            took = statistics.median(seconds_to_feed(deltas) for _ in range(7))
            each = took / len(deltas) * 1e6
            print(f"{name}, {size:,} characters: {each:.2f} µs a delta, {took * 1e3:.1f} ms in all")


if __name__ == "__main__":
    report_verdicts()
    report_cost()

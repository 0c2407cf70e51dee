"""The same work in each contender's own kernel, against one server. Prints medians."""

import argparse
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil
from bench import FIRST_WORD, OFFLINE, print_table, workbench
from contenders import CONTENDERS, NOT_STREAMING, US

from support.kernel import Kernel, checked, new_id

_SHORT = "50 2"


class Player:
    def __init__(self, name: str, python: str, home: Path) -> None:
        self.contender = CONTENDERS[name]
        env = OFFLINE | {"JPY_SESSION_NAME": home / f"{new_id()}.ipynb"}
        self.kernel = Kernel(home, env, sys.executable if name == US else python)
        self.kernel.run("import time")
        time.sleep(0.5)

    def ask(self, shape: str) -> tuple[float, float]:
        """Milliseconds until the first text reaches the front end, and until the cell ends."""
        began = time.perf_counter()
        result = self.kernel.send(self.contender.ask.format(f"{shape} {new_id()}"), cellId=new_id())
        self.kernel.until(
            lambda: result.error or FIRST_WORD in str([m["content"] for m in result.messages[-1:]])
        )
        first = time.perf_counter()
        checked(self.kernel.wait(result), fails=False)
        return (first - began) * 1e3, (time.perf_counter() - began) * 1e3

    def cpu_ms(self, shape: str) -> float:
        before = float(self.kernel.value("time.process_time()"))
        self.ask(shape)
        return (float(self.kernel.value("time.process_time()")) - before) * 1e3

    def play(self, history: bool) -> Iterator[tuple[str, float]]:
        process = psutil.Process(self.kernel.manager.provisioner.pid)
        memory, began = process.memory_info().rss, time.perf_counter()
        self.kernel.run(self.contender.load, cellId=new_id())
        loaded = (time.perf_counter() - began) * 1e3
        yield "Load plus first text, new kernel (ms)", loaded + self.ask(_SHORT)[0]
        yield "Memory added to the kernel (MB)", (process.memory_info().rss - memory) / 1e6
        for _ in range(5):
            yield "Time to first text, warm (ms)", self.ask(_SHORT)[0]
        for _ in range(2):
            yield "Kernel CPU, 4,000 deltas at once (ms)", self.cpu_ms("4000 0")
            yield "Kernel CPU, 600 deltas 4 ms apart (ms)", self.cpu_ms("600 4")
        for turn in range(10, 210) if history else ():
            took = self.ask("50 0")[1]
            if turn >= 200:
                yield "A turn after 200 turns of history (ms)", took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter that has the peers")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", default=list(CONTENDERS), choices=CONTENDERS)
    options = parser.parse_args()
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with workbench() as home:
        for round in range(options.rounds):
            for name in options.only:
                player = Player(name, os.path.abspath(options.python), home)  # noqa: PTH100
                try:
                    for work, figure in player.play(history=round < 2):
                        samples[work][name].append(figure)
                finally:
                    player.kernel.kill()
    rows = []
    for work, by_name in samples.items():
        figures = {name: median(each) for name, each in by_name.items()}
        peers = [each for name, each in figures.items() if name not in {US, *NOT_STREAMING}]
        ratio = f"{min(peers) / figures[US]:.1f}x" if peers and US in figures else ""
        rows.append([work, *(f"{each:,.{int(each < 20)}f}" for each in figures.values()), ratio])
    print_table(["Work", *options.only, "Best streaming peer / us"], rows)


if __name__ == "__main__":
    main()

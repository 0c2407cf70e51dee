"""The `xaiws` command."""

import argparse
import sys
from pathlib import Path

from ..errors import XaiwsError


def main() -> None:
    parser = argparse.ArgumentParser(prog="xaiws", description="Grok in Jupyter.")
    demo = parser.add_subparsers(required=True, metavar="demo").add_parser(
        "demo",
        help="open a tour in JupyterLab",
        description="Open a tour in JupyterLab: against Grok if there is a key, otherwise against "
        "a simulator. Other options go to JupyterLab.",
        allow_abbrev=False,
    )
    demo.add_argument("--simulator", action="store_true", help="use the simulator despite a key")
    demo.add_argument(
        "--folder", type=Path, default=Path("xaiws-demo"), help="where to keep the tour"
    )
    options, for_lab = parser.parse_known_args()

    from .demo import run_demo

    try:
        run_demo(options.folder, options.simulator, for_lab)
    except (XaiwsError, OSError) as error:
        sys.exit(f"xaiws: {error}")

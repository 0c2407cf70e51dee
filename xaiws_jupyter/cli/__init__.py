"""The `xaiws` command."""

import argparse
import sys
from pathlib import Path

from ..errors import XaiwsError


def main() -> None:
    """Run the `xaiws` command."""
    parser = argparse.ArgumentParser(prog="xaiws", description="Grok in Jupyter.")
    commands = parser.add_subparsers(required=True, dest="command", metavar="{demo,doctor}")
    doctor = commands.add_parser(
        "doctor",
        help="try each feature against your server",
        description="Try a turn, a follow-up, a tool, a schema, an image and the model list "
        "against the configured server, for under five cents. The report is safe to share.",
    )
    doctor.add_argument("-y", "--yes", action="store_true", help="do not ask before spending")
    demo = commands.add_parser(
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

    try:
        if options.command == "doctor":
            from .doctor import run_doctor

            sys.exit(0 if run_doctor(agreed=parser.parse_args().yes) else 1)
        from .demo import run_demo

        run_demo(options.folder, options.simulator, for_lab)
    except (XaiwsError, OSError) as error:
        sys.exit(f"xaiws: {error}")

"""Streams that other projects recorded from xAI. They lie beside the project, if anywhere."""

import json
from pathlib import Path

import pytest

STREAMS = Path(__file__).parents[3] / "shared" / "streams"
needs_streams = pytest.mark.skipif(not STREAMS.is_dir(), reason="no recorded streams")


def recording(name):
    return [json.loads(line) for line in (STREAMS / f"{name}.jsonl").read_bytes().splitlines()]


def recorded_answers():
    """The text of every answer in the streams."""
    events = [event for path in sorted(STREAMS.glob("*.jsonl")) for event in recording(path.stem)]
    return [each["text"] for each in events if each["type"] == "response.output_text.done"]

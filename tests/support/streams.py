"""Streams that other projects recorded from xAI. They lie beside the project, if anywhere."""

import json
from pathlib import Path

import pytest

STREAMS = Path(__file__).parents[3] / "shared" / "streams"
needs_streams = pytest.mark.skipif(not STREAMS.is_dir(), reason="no recorded streams")


def recording(name):
    return [json.loads(line) for line in (STREAMS / f"{name}.jsonl").read_bytes().splitlines()]

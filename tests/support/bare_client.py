"""Speaks to the simulator with none of our own client's code."""

import base64
import io
import json

from PIL import Image
from websockets.sync.client import connect

ENDINGS = {"response.completed", "response.done", "response.incomplete", "response.failed", "error"}
BEARER = {"Authorization": "Bearer xai-simulated-key"}


def dial(sim, headers=BEARER):
    return connect(
        sim.url, additional_headers=headers, proxy=None, max_size=None, close_timeout=0.1
    )


def user(content):
    return {"role": "user", "content": content}


def body(input="Hi", **fields):
    return {"model": "grok-4.7", "input": input, **fields}


def send(ws, input="Hi", **fields):
    ws.send(json.dumps({"type": "response.create", **body(input, **fields)}))


def receive(ws):
    return json.loads(ws.recv(10))


def finish(ws):
    events = [receive(ws)]
    while events[-1].get("type", "error") not in ENDINGS:
        events.append(receive(ws))
    return events


def turn(ws, input="Hi", **fields):
    send(ws, input, **fields)
    return finish(ws)


def response(ws, input="Hi", **fields):
    return turn(ws, input, **fields)[-1]["response"]


def refusal(ws, input="Hi", **fields):
    (frame,) = turn(ws, input, **fields)
    assert "type" not in frame
    return frame["error"]["message"]


def joined(events, kind="output_text"):
    return "".join(e["delta"] for e in events if e.get("type") == f"response.{kind}.delta")


def server_sent(reply):
    return [json.loads(line[6:]) for line in reply.text.split("\n") if line.startswith("data: ")]


def picture(width, height, format="PNG"):
    file = io.BytesIO()
    Image.new("RGB", (width, height)).save(file, format)
    return file.getvalue()


def showing(image):
    url = "data:image/png;base64," + base64.b64encode(image).decode()
    return [user([{"type": "input_image", "image_url": url}])]


def schema(**properties):
    root = {"type": "object", "properties": properties}
    return {"text": {"format": {"type": "json_schema", "name": "x", "schema": root}}}

"""What each contender's user types: a cell that loads it, and a cell that asks."""

from typing import NamedTuple


class Contender(NamedTuple):
    load: str
    ask: str
    """With `{}` for the prompt."""


_BASE = """
import os
key = os.environ["XAI_API_KEY"]
socket_base = os.environ["XAIWS_URL"].removesuffix("/responses")
http_base = socket_base.replace("ws", "http", 1)
"""

_SDK = """
from openai import OpenAI
client = OpenAI(api_key=key, base_url=http_base, websocket_base_url=socket_base)
connection, history = client.responses.connect().enter(), []

def ask(prompt):
    history.append({"role": "user", "content": prompt})
    connection.response.create(
        model="grok-4.7", input=history, store=False, include=["reasoning.encrypted_content"]
    )
    for event in connection:
        if event.type == "response.output_text.delta":
            print(event.delta, end="", flush=FLUSH)
        elif event.type == "response.completed":
            history.extend(item.to_dict() for item in event.response.output)
            break
"""

_CHATLAS = """
from chatlas import ChatOpenAI
chat = ChatOpenAI(model="grok-4.7", api_key=key, base_url=http_base)
"""

_JUPYTER_AI = """
os.environ.update(OPENAI_API_KEY=key, OPENAI_BASE_URL=http_base)
%load_ext jupyter_ai_magic_commands
%config AiMagics.max_history = 1000
%ai alias grok openai/responses/grok-4.7
"""

# It prints its first delta only, so that there is something to time.
_BARE = """
import json
from websockets.sync.client import connect
headers = {"Authorization": f"Bearer {key}"}
socket, history = connect(f"{socket_base}/responses", additional_headers=headers).__enter__(), []

def ask(prompt):
    history.append({"role": "user", "content": prompt})
    body = {"model": "grok-4.7", "input": history, "include": ["reasoning.encrypted_content"]}
    socket.send(json.dumps({"type": "response.create", "store": False, **body}))
    first = True
    for event in map(json.loads, socket):
        if first and event["type"] == "response.output_text.delta":
            first = print(event["delta"], flush=True)
        elif event["type"] == "response.completed":
            history.extend(event["response"]["output"])
            break
"""

US = "xaiws-jupyter"
BARE = "Bare socket"
CONTENDERS = {
    US: Contender("%load_ext xaiws_jupyter", "%%grok\n{}"),
    "OpenAI SDK": Contender(_BASE + _SDK.replace("FLUSH", "False"), "ask('{}')"),
    "OpenAI SDK, flushed": Contender(_BASE + _SDK.replace("FLUSH", "True"), "ask('{}')"),
    "chatlas": Contender(_BASE + _CHATLAS, "chat.chat('{}');"),
    "`%%ai`": Contender(_BASE + _JUPYTER_AI, "%%ai grok\n{}"),
    BARE: Contender(_BASE + _BARE, "ask('{}')"),
}
NOT_STREAMING = {"`%%ai`", BARE}

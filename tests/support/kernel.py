"""A real kernel, driven with the messages that JupyterLab sends."""

import os
import re
import sys
import uuid
from dataclasses import dataclass, field
from subprocess import DEVNULL
from tempfile import gettempdir

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec
from nbformat.v4 import output_from_msg

TIMEOUT_S = 120
BLANK = {"text/plain": ""}


@dataclass
class Result:
    """One execution: its outputs as a front end would now show them, and every message."""

    id: str
    outputs: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    reply: dict = field(default_factory=dict)
    displays: dict = field(default_factory=dict)

    def add(self, message):
        self.messages.append(message)
        kind, content = message["msg_type"], message["content"]
        display = (content.get("transient") or {}).get("display_id")
        if kind == "clear_output":
            self.outputs.clear()
        elif kind == "update_display_data" and display in self.displays:
            self.displays[display].update(data=content["data"], metadata=content["metadata"])
        elif kind in ("stream", "display_data", "execute_result", "error"):
            self.outputs.append(output_from_msg(message))
            self.displays[display] = self.outputs[-1]

    def _last(self, mime):
        """The last output of this type, apart from invisible records."""
        shown = [o for o in self.outputs if not (o.get("data") == BLANK and o.metadata)]
        return next((o.data[mime] for o in shown[::-1] if mime in o.get("data", {})), None)

    def _stream(self, name):
        return "".join(each.text for each in self.outputs if each.get("name") == name)

    @property
    def text(self):
        return self._last("text/plain")

    @property
    def markdown(self):
        return self._last("text/markdown")

    @property
    def stdout(self):
        return self._stream("stdout")

    @property
    def stderr(self):
        return self._stream("stderr")

    @property
    def error(self):
        """The traceback as the user reads it, or None."""
        shown = [line for each in self.outputs for line in each.get("traceback", ())]
        return re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(shown)) or None

    @property
    def records(self):
        return [o.metadata["xaiws"] for o in self.outputs if "xaiws" in o.get("metadata", {})]

    @property
    def new_cells(self):
        offered = [e["text"] for e in self.reply["payload"] if e["source"] == "set_next_input"]
        return offered + [each["cell"]["source"] for each in self.told("insert")]

    def told(self, type):
        """The messages of this type that the lab extension was sent."""
        data = [m["content"]["data"] for m in self.messages if m["msg_type"] == "comm_msg"]
        return [each for each in data if each.get("type") == type]

    @property
    def changes(self):
        """What the live widget was sent."""
        data = [m["content"]["data"] for m in self.messages if m["msg_type"] == "comm_msg"]
        return [each["content"] for each in data if each.get("method") == "custom"]


class Kernel:
    def __init__(self, cwd, env, python=sys.executable, *, ipc=False):
        """Over TCP, another process can take a port between its choice and the kernel's start."""
        sockets = {"transport": "ipc", "ip": f"{gettempdir()}/{new_id()}"} if ipc else {}
        self.manager = KernelManager(**sockets)
        argv = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        self.manager._kernel_spec = KernelSpec(argv=argv, language="python")
        env = {name: str(value) for name, value in (os.environ | env).items() if value is not None}
        self.manager.start_kernel(cwd=str(cwd), env=env, stderr=DEVNULL)
        self.client = self.manager.client()
        self.client.start_channels(hb=False)
        self.client.wait_for_ready(TIMEOUT_S)
        self._results = {}

    def send(self, code, *, interactive=True, **metadata):
        """Start a cell without waiting for it."""
        content = {
            "code": code,
            "silent": False,
            "allow_stdin": interactive,
            "stop_on_error": False,
        }
        return self._send("execute_request", content, metadata)

    def send_comm(self, kind, comm_id, data, **content):
        return self._send(kind, {"comm_id": comm_id, "data": data, **content}, {})

    def _send(self, kind, content, metadata):
        message = self.client.session.msg(kind, content, metadata=metadata)
        self.client.shell_channel.send(message)
        result = self._results[message["header"]["msg_id"]] = Result(message["header"]["msg_id"])
        return result

    def until(self, condition):
        while not condition():
            message = self.client.get_iopub_msg(timeout=TIMEOUT_S)
            if result := self._results.get(message["parent_header"].get("msg_id")):
                result.add(message)

    def wait(self, result):
        idle = {"execution_state": "idle"}
        self.until(lambda: any(each["content"] == idle for each in result.messages[-3:]))
        while not result.reply:
            reply = self.client.get_shell_msg(timeout=TIMEOUT_S)
            if known := self._results.get(reply["parent_header"]["msg_id"]):
                known.reply = reply["content"]
        return result

    def run(self, code, *, fails=False, **options):
        return checked(self.wait(self.send(code, **options)), fails)

    def value(self, expression):
        """The repr of an expression, found without running a cell."""
        self.client.execute("", silent=True, user_expressions={"it": expression})
        while "it" not in (
            found := self.client.get_shell_msg(timeout=TIMEOUT_S)["content"].get(
                "user_expressions", {}
            )
        ):
            pass
        assert found["it"]["status"] == "ok", found["it"]["evalue"]
        return found["it"]["data"]["text/plain"]

    def complete(self, code):
        return self.client.complete(code, reply=True, timeout=TIMEOUT_S)["content"]["matches"]

    def interrupt(self):
        self.manager.interrupt_kernel()

    def kill(self):
        if self.manager.has_kernel:
            self.client.stop_channels()
            self.manager.shutdown_kernel(now=True)


def checked(result, fails):
    assert bool(result.error) == fails, result.error or f"It did not fail: {result.outputs}"
    return result


def new_id():
    return str(uuid.uuid4())

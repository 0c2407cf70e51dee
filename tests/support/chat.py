"""A chat in a real kernel, driven with the messages that its page sends."""

from .kernel import TIMEOUT_S, new_id


class ChatPage:
    """Runs the cell that makes the chat, and keeps its transcript current as the page does."""

    def __init__(self, notebook, source="%grok chat", id="chat"):
        self.client = notebook.kernel.client
        self.result = notebook.run(source, id=id)
        opened = [m["content"] for m in self.result.messages if m["msg_type"] == "comm_open"]
        self._comm = next(c["comm_id"] for c in opened if "_esm" in c["data"].get("state", ()))
        self.transcript = next(o for o in self.result.outputs if "xaiws" in o.get("metadata", ()))
        self.heard = []
        # A request of its own sets this state apart from the one that a new chat sends unasked.
        self.state = self.sync()

    @property
    def prompts(self):
        return [turn["prompt"] for turn in self.state["turns"]]

    def send(self, type, buffers=(), **fields):
        data = {"method": "custom", "content": {"type": type, **fields}}
        message = self.client.session.msg("comm_msg", {"comm_id": self._comm, "data": data})
        self.client.session.send(self.client.shell_channel.socket, message, buffers=list(buffers))
        return message["header"]["msg_id"]

    def hear(self, *types, parent=None):
        while True:
            message = self.client.get_iopub_msg(timeout=TIMEOUT_S)
            self.heard.append(message)
            content = message["content"]
            said = content["data"].get("content", {}) if "comm_id" in content else {}
            awaited = parent in (None, message["parent_header"].get("msg_id"))
            if said.get("type") in types and content["comm_id"] == self._comm and awaited:
                return said

    def sync(self):
        request = self.send("sync")
        state = self.hear("state", parent=request)
        self.hear("saved", parent=request)
        return state

    def start(self, prompt, images=(), **fields):
        fields = {"id": new_id(), "prompt": prompt, "model": "grok-4.7"} | fields
        return self.send("send", images, **fields)

    def ask(self, prompt, images=(), **fields):
        """The `finished` or `failed` message."""
        request = self.start(prompt, images, **fields)
        ending = self.hear("finished", "failed", parent=request)
        if ending["type"] == "finished":
            self.transcript.update(self.hear("saved", parent=request)["output"])
        return ending

    def request(self, type, **fields):
        """The kernel's reply."""
        return self.hear("reply", parent=self.send(type, id=new_id(), **fields))

"""One TCP connection: HTTP requests, or a WebSocket after an upgrade."""

import asyncio
import logging
from collections.abc import Sequence
from typing import NamedTuple, Protocol, cast

import h11
import msgspec
from websockets.frames import DATA_OPCODES, Frame, Opcode
from websockets.protocol import State
from websockets.server import ServerProtocol
from websockets.utils import accept_key

from .controls import Controls
from .script import Fault
from .storage import SocketMemory
from .wordings import Json

_PONG = b"\x8a"
_MAX_BUFFERED_BYTES = 256 * 2**20
# Outside the logging tree: at DEBUG, websockets would copy prompts into the logs under test.
_UNHEARD = logging.Logger("simulator", logging.CRITICAL)


class HttpCall(NamedTuple):
    method: str
    path: str
    headers: dict[str, str]
    body: bytes


class Host(Protocol):
    """What a connection needs from the service."""

    controls: Controls
    peers: set["Peer"]

    async def on_call(self, peer: "Peer", call: HttpCall) -> None: ...
    async def on_message(self, peer: "Peer", message: bytes) -> None: ...


class Peer(asyncio.Protocol):
    """Reads at all times, so that pings are answered, and serves one request at a time."""

    def __init__(self, host: Host) -> None:
        self.number = 0
        self.headers: dict[str, str] = {}
        self.memory = SocketMemory()
        self._host = host
        self._http = h11.Connection(h11.SERVER)
        self._socket: ServerProtocol | None = None
        self._pieces: list[bytes] = []
        self._inbox: asyncio.Queue[HttpCall | bytes] = asyncio.Queue()
        self._writable = asyncio.Event()
        self._hung = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._writable.set()
        self._host.peers.add(self)
        self._worker = asyncio.create_task(self._work())

    def connection_lost(self, exc: Exception | None) -> None:
        self._host.peers.discard(self)
        self._worker.cancel()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def data_received(self, data: bytes) -> None:
        if self._socket:
            self._read_frames(self._socket, data)
        else:
            self._http.receive_data(data)
            self._read_call()

    def _read_call(self) -> None:
        try:
            while (event := self._http.next_event()) not in (h11.NEED_DATA, h11.PAUSED):
                if isinstance(event, h11.Request):
                    self._method, self._path = event.method.decode(), event.target.decode()
                    self.headers = {k.decode(): v.decode("latin-1") for k, v in event.headers}
                elif isinstance(event, h11.Data):
                    self._pieces.append(event.data)
                elif isinstance(event, h11.EndOfMessage):
                    call = HttpCall(self._method, self._path, self.headers, self._take_pieces())
                    self._inbox.put_nowait(call)
        except h11.RemoteProtocolError:
            self.abort()

    def _read_frames(self, socket: ServerProtocol, data: bytes) -> None:
        socket.receive_data(data)
        for frame in cast(list[Frame], socket.events_received()):
            if frame.opcode is Opcode.PING:
                self._host.controls.pings += 1
            elif frame.opcode in DATA_OPCODES:
                self._pieces.append(bytes(frame.data))
                if frame.fin:
                    self._inbox.put_nowait(self._take_pieces())
        self._flush(socket)

    def _take_pieces(self) -> bytes:
        whole, self._pieces = b"".join(self._pieces), []
        return whole

    async def _work(self) -> None:
        try:
            while self.is_open:
                work = await self._inbox.get()
                if isinstance(work, HttpCall):
                    await self._host.on_call(self, work)
                    self._await_next_call()
                else:
                    await self._host.on_message(self, work)
        except Exception:
            self.abort()  # The client must not wait for a turn that will never end.
            raise

    def _await_next_call(self) -> None:
        if self._socket or not self.is_open:
            return
        if self._http.our_state is h11.SEND_BODY:
            self._send_http(h11.EndOfMessage())
        if self._http.our_state is h11.DONE:
            self._http.start_next_cycle()
            self._read_call()
        else:
            self._transport.close()

    @property
    def is_open(self) -> bool:
        closing = self._socket is not None and self._socket.state is not State.OPEN
        return not (closing or self._hung or self._transport.is_closing())

    def upgrade(self, number: int) -> None:
        self.number = number
        headers = [
            ("upgrade", "websocket"),
            ("connection", "Upgrade"),
            ("sec-websocket-accept", accept_key(self.headers["sec-websocket-key"])),
        ]
        self._socket = ServerProtocol(
            state=State.OPEN, max_size=_MAX_BUFFERED_BYTES, logger=_UNHEARD
        )
        self._send_http(h11.InformationalResponse(status_code=101, headers=headers))

    def respond(self, status: int, body: Json, headers: dict[str, str] | None = None) -> None:
        data = msgspec.json.encode(body)
        fields = {"content-type": "application/json", "content-length": str(len(data))}
        head = h11.Response(status_code=status, headers=[*(fields | (headers or {})).items()])
        self._send_http(head, h11.Data(data=data))

    def send(self, events: Sequence[Json]) -> None:
        if not events or not self.is_open:
            return
        if self._socket:
            for event in events:
                self._socket.send_text(msgspec.json.encode(event))
            self._flush(self._socket)
        else:
            self._send_chunk(b"".join(map(_server_sent, events)))

    async def drain(self) -> None:
        """Let other connections run, and wait for a slow reader."""
        await asyncio.sleep(0)
        await self._writable.wait()

    def strike(self, fault: Fault, response: Json | None = None) -> None:
        """Act out `fault`. `response` is the one under way, if it has begun."""
        if not self.is_open:
            return
        if fault.action == "drop":
            self._transport.close()  # Unlike abort(), this still delivers what was sent before.
        elif fault.action == "hang":
            self._hung = True
        elif fault.action == "frame":
            self._send_raw(fault.raw)
        elif fault.action == "error":
            self._send_error(fault, response)
        if fault.close_code is not None and self._socket:
            self._socket.send_close(fault.close_code)
            self._flush(self._socket)

    def abort(self) -> None:
        self._transport.abort()
        self.connection_lost(None)

    def _send_error(self, fault: Fault, response: Json | None) -> None:
        if self._http.our_state is h11.SEND_RESPONSE:
            self.respond(fault.wording.status, fault.wording.wrap("http"), fault.headers)
            return
        frame = fault.wording.wrap(fault.envelope)
        if response and "response" in frame:
            frame["response"] = response | frame["response"]
        self.send([frame | {"headers": fault.headers} if fault.headers else frame])

    def _send_raw(self, raw: str | bytes) -> None:
        data = raw.encode() if isinstance(raw, str) else raw
        if self._socket:
            (self._socket.send_text if isinstance(raw, str) else self._socket.send_binary)(data)
            self._flush(self._socket)
        else:
            self._send_chunk(b"data: %s\n\n" % data)

    def _send_chunk(self, data: bytes) -> None:
        if self._http.our_state is h11.SEND_RESPONSE:
            headers = [("content-type", "text/event-stream")]
            self._send_http(h11.Response(status_code=200, headers=headers))
        self._send_http(h11.Data(data=data))

    def _send_http(self, *events: h11.Event) -> None:
        self._transport.write(b"".join(self._http.send(event) or b"" for event in events))

    def _flush(self, socket: ServerProtocol) -> None:
        chunks = socket.data_to_send()
        if self._hung or self._transport.is_closing():
            return
        if not self._host.controls.answer_pings:
            chunks = [chunk for chunk in chunks if not chunk.startswith(_PONG)]
        self._transport.write(b"".join(chunks))
        if b"" in chunks:  # The protocol's sign that the closing handshake is over.
            self._transport.close()


def _server_sent(event: Json) -> bytes:
    name = f"event: {event['type']}\n".encode() if "type" in event else b""
    return b"%sdata: %s\n\n" % (name, msgspec.json.encode(event))

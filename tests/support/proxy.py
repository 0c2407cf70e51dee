"""A company's proxy on loopback. It tunnels to one loopback port, whatever it is asked for."""

import contextlib
import select
import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Proxy(ThreadingTCPServer):
    """Use it in a `with` block. `heads` holds each request's head, or what a SOCKS client named."""

    daemon_threads = True

    def __init__(self, upstream_port):
        super().__init__(("127.0.0.1", 0), _Tunnel)
        self.upstream_port, self.heads, self.refusal = upstream_port, [], None
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Tunnel(StreamRequestHandler):
    def handle(self):
        is_socks = self.rfile.peek(1)[:1] == b"\5"
        if not (accepted := self._greet_socks() if is_socks else self._greet_http()):
            return
        upstream = socket.create_connection(("127.0.0.1", self.server.upstream_port))
        other = {self.connection: upstream, upstream: self.connection}
        with upstream, contextlib.suppress(ConnectionError):
            self.wfile.write(accepted)
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65_536):
                other[ready].sendall(data)

    def _greet_socks(self):
        read, login = self.rfile.read, []
        methods = read(read(2)[1])
        if self.server.refusal:
            self.wfile.write(self.server.refusal)
            return None
        self.wfile.write(b"\5\2" if 2 in methods else b"\5\0")
        if 2 in methods:
            login = [read(read(2)[1]).decode(), read(read(1)[0]).decode()]
            self.wfile.write(b"\1\0")
        host = read(read(1)[0]).decode() if read(4)[3] == 3 else socket.inet_ntoa(read(4))
        self.server.heads.append(" ".join(["SOCKS", f"{host}:{int.from_bytes(read(2))}", *login]))
        return b"\5\0\0\1" + bytes(6)

    def _greet_http(self):
        lines = iter(lambda: self.rfile.readline().strip(), b"")
        self.server.heads.append(b"\n".join(lines).decode())
        if self.server.refusal:
            self.wfile.write(b"HTTP/1.1 %s\r\nContent-Length: 0\r\n\r\n" % self.server.refusal)
            return None
        return b"HTTP/1.1 200 OK\r\n\r\n"

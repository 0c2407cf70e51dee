"""A company's proxy on loopback. It tunnels to one loopback port, whatever it is asked for."""

import contextlib
import select
import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Proxy(ThreadingTCPServer):
    """Use it in a `with` block. `heads` holds the head of each request."""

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
        lines = iter(lambda: self.rfile.readline().strip(), b"")
        self.server.heads.append(b"\n".join(lines).decode())
        if self.server.refusal:
            self.wfile.write(b"HTTP/1.1 %s\r\nContent-Length: 0\r\n\r\n" % self.server.refusal)
            return
        upstream = socket.create_connection(("127.0.0.1", self.server.upstream_port))
        other = {self.connection: upstream, upstream: self.connection}
        with upstream, contextlib.suppress(ConnectionError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65_536):
                other[ready].sendall(data)

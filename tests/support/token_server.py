"""A loopback OAuth token endpoint that rotates refresh tokens, as xAI's does."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


class TokenServer:
    """Use it in a `with` block. Refresh number N gives `access-N` and `refresh-N`.

    Presenting any refresh token but the newest revokes the whole login.
    """

    def __init__(self):
        self.requests = []  # the form of each request
        self.issued = 0
        self.revoked = False
        self.delay_s = 0.0
        self.expires_in = 21_600
        self.scripted = []  # (status, body, headers) to answer with before rotating again
        self.on_request = lambda: None
        self._guard = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.tokens = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/oauth2/token"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def record(self, expires_in_s=-1.0):
        """The `xai` entry of Pi's auth.json for the current tokens. It has expired by default."""
        return {
            "type": "oauth",
            "access": f"access-{self.issued}",
            "refresh": f"refresh-{self.issued}",
            "expires": int((time.time() + expires_in_s) * 1000),
        }

    def answer(self, form):
        self.on_request()
        time.sleep(self.delay_s)
        with self._guard:
            self.requests.append(form)
            if self.scripted:
                return self.scripted.pop(0)
            if self.revoked or form.get("refresh_token") != f"refresh-{self.issued}":
                self.revoked = True
                reason = "Refresh token has been revoked"
                return 400, {"error": "invalid_grant", "error_description": reason}, {}
            self.issued += 1
            tokens = {f"{kind}_token": f"{kind}-{self.issued}" for kind in ("access", "refresh")}
            return 200, {**tokens, "expires_in": self.expires_in}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        status, body, headers = self.server.tokens.answer(form)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(data)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        """Keeps requests out of the tests' output."""

"""Company networks: proxies, private authorities and refused upgrades."""

import base64
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from xaiws_jupyter import Grok, ProtocolError, SettingsError
from xaiws_jupyter.conversation.account import delete_stored, list_models
from xaiws_jupyter.testing import Fault, Simulator

from support.proxy import Proxy

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["wss", "https"])
def private(request, folder, monkeypatch):
    """A simulator whose certificate comes from the authority in XAIWS_CA_BUNDLE."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    (folder / "ca.pem").write_bytes(authority.cert_pem.bytes().replace(b"\n", b"\r\n"))
    with Simulator(tls=tls) as simulator:
        monkeypatch.setenv("XAIWS_URL", simulator.url.replace("wss", request.param))
        monkeypatch.setenv("XAI_API_KEY", simulator.api_key)
        monkeypatch.setenv("XAIWS_CA_BUNDLE", str(folder / "ca.pem"))
        simulator.responder = lambda request: "Fine"
        yield simulator


@pytest.fixture
def proxy(private):
    with Proxy(private.port) as proxy:
        yield proxy


@pytest.mark.parametrize("variable", ["XAIWS_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
async def test_a_private_authority_is_trusted_only_once_named(
    private, talk_with, folder, monkeypatch, variable
):
    talk = talk_with()
    monkeypatch.delenv("XAIWS_CA_BUNDLE")

    error = await talk.fails()
    assert error.kind == "certificate" and "XAIWS_CA_BUNDLE" in str(error)
    assert private.http_calls == []

    monkeypatch.setenv(variable, str(folder / "ca.pem"))
    assert await talk.text() == "Fine"


async def test_a_bundle_that_is_missing_or_not_pem_is_named(private, talk_with, folder):
    (folder / "notes.txt").write_text("Not a certificate")
    for name in ("missing.pem", "notes.txt"):
        assert name in str(await talk_with(ca_bundle=folder / name).fails(error=SettingsError))


@pytest.mark.parametrize(
    ("variable", "form"),
    [("HTTPS_PROXY", "http://me:pass@{}"), ("https_proxy", "me:pass@{}"), ("ALL_PROXY", "{}")],
)
async def test_turns_and_other_calls_go_through_the_proxy(
    private, proxy, talk_with, monkeypatch, variable, form
):
    monkeypatch.setenv(variable, form.format(proxy.address))
    talk = talk_with()

    assert await talk.text() == "Fine" and await list_models(talk.session.settings)

    assert len(proxy.heads) == 2
    for head in proxy.heads:
        assert head.startswith(f"CONNECT 127.0.0.1:{private.port} ") and private.api_key not in head
        assert (base64.b64encode(b"me:pass").decode() in head) == ("@" in form)


@pytest.mark.parametrize("form", ["socks://{}", "socks5://me:pass@{}", "SOCKS5H://{}/"])
async def test_a_socks_proxy_carries_turns_and_other_calls(
    private, proxy, talk_with, monkeypatch, form
):
    monkeypatch.setenv("ALL_PROXY", form.format(proxy.address))
    talk = talk_with()

    assert await talk.text() == "Fine" and await list_models(talk.session.settings)

    assert proxy.heads == [f"SOCKS 127.0.0.1:{private.port}" + " me pass" * ("@" in form)] * 2


@pytest.mark.parametrize(
    ("kind", "missing"), [("socks", "socksio"), ("socks5", "python_socks"), ("socks4", "nothing")]
)
async def test_socks_that_cannot_be_used_has_one_message(
    private, proxy, talk_with, monkeypatch, kind, missing
):
    monkeypatch.setitem(sys.modules, missing, None)
    monkeypatch.setenv("ALL_PROXY", f"{kind}://me:hunter2@{proxy.address}")

    error = str(await talk_with().fails(error=SettingsError))

    assert "xaiws-jupyter[socks]" in error and "SOCKS 5" in error and "hunter2" not in error
    assert private.http_calls == []


@pytest.mark.parametrize("reply", [b"\5\xff", b"Not SOCKS"])
async def test_a_socks_proxy_that_refuses_is_a_clear_error(proxy, talk_with, monkeypatch, reply):
    proxy.refusal = reply
    monkeypatch.setenv("ALL_PROXY", f"socks://me:hunter2@{proxy.address}")

    error = await talk_with().fails()

    assert error.kind == "unreachable" and "hunter2" not in str(error)


async def test_no_proxy_is_honoured(proxy, talk_with, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", proxy.address)
    monkeypatch.setenv("NO_PROXY", "other.example, 127.0.0.1")

    assert await talk_with().text() == "Fine" and proxy.heads == []


@pytest.mark.parametrize(
    "form", ["http://me:hunter2@{}", "gopher://me:hunter2@{}", "http://me:hunter2@{}x"]
)
async def test_a_proxy_that_fails_is_a_clear_error_without_its_password(
    private, proxy, talk_with, monkeypatch, form
):
    proxy.refusal = b"407 Who are you"
    monkeypatch.setenv("HTTPS_PROXY", form.format(proxy.address))

    error = await talk_with().fails()

    assert error.kind == "unreachable" and "proxy" in str(error) and "hunter2" not in str(error)
    assert private.http_calls == []


async def test_only_the_servers_own_not_found_counts_as_deleted(private, proxy, monkeypatch):
    responses = [("expired", private.url)]
    assert await delete_stored(Grok(), responses) == ([], "")

    proxy.refusal = b"404 Not Found"
    monkeypatch.setenv("HTTPS_PROXY", proxy.address)

    left, why = await delete_stored(Grok(), responses)
    assert left == responses and "Could not connect" in why

    monkeypatch.setenv("XAIWS_URL", gateway := f"ws://{proxy.address}/v1/responses")
    left, why = await delete_stored(Grok(), [("stored", gateway)])
    assert left and "404" in why


async def test_unencrypted_loopback_traffic_never_goes_to_a_proxy(
    xai, either_transport, talk, monkeypatch
):
    with Proxy(xai.port) as proxy:
        for variable in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(variable, f"http://{proxy.address}")

        await talk.ask()

        assert proxy.heads == []


@pytest.mark.parametrize("status", [400, 403, 404, 426, 502])
async def test_a_refused_upgrade_falls_back_to_http_at_the_same_host(xai, talk, status):
    xai.refuse_upgrade = status

    await talk.ask("One")
    assert talk.view.told(f"over HTTP, because the WebSocket upgrade was refused (HTTP {status})")
    await talk.ask("Two")

    assert [method for method, _ in xai.http_calls] == ["GET", "POST", "POST"]
    assert (xai.requests[1].user_messages, talk.view.notices) == (["One", "Two"], [])


@pytest.mark.parametrize("kind", ["bad_key", "no_key", "credits", "subscription", "rate_limit"])
async def test_an_upgrade_refused_for_credentials_or_quota_does_not_fall_back(xai, talk, kind):
    xai.refuse_upgrade = Fault.error(kind)

    await talk.fails()

    assert {method for method, _ in xai.http_calls} == {"GET"}


async def test_a_socket_is_tried_again_once_an_outage_is_over(xai, talk):
    xai.refuse_upgrade = 503
    await talk.ask()
    xai.refuse_upgrade = None
    xai.will_answer(Fault.error("degraded"))

    await talk.ask()

    assert [request.transport for request in xai.requests] == ["http", "http", "websocket"]


@pytest.mark.parametrize("status", [200, 307])
async def test_a_login_page_is_explained_and_a_redirect_not_followed(xai, talk_with, status):
    class Portal(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_response_only(status)
            self.send_header("Location", xai.url if self.command == "GET" else xai.http_url)
            self.send_header("Content-Length", "14")
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(b"<b>Sign in</b>")

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Portal) as portal:
        threading.Thread(target=portal.serve_forever, args=(0.01,), daemon=True).start()
        talk = talk_with(url=f"ws://127.0.0.1:{portal.server_port}")
        error = await (talk.fails(error=ProtocolError) if status == 200 else talk.fails())
        portal.shutdown()

    assert ("Responses endpoint" if status == 200 else "Sign in (HTTP 307)") in str(error)
    assert xai.http_calls == []


def test_status_says_when_http_stands_in_for_a_socket(xai, notebook):
    xai.refuse_upgrade = 403
    xai.will_answer("Fine")

    assert notebook.run("%%grok\nHi").text == "Fine"

    status = notebook.run("%grok status").stdout
    assert "HTTP streaming" in status and "upgrade was refused (HTTP 403)" in status

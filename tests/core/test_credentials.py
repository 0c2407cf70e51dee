"""Which key goes where. A foreign host is only ever routed, and never dialled."""

import json
import logging
import os
import stat
import subprocess
import sys
import traceback

import pytest

from xaiws_jupyter import CredentialError, Grok, SettingsError
from xaiws_jupyter.credentials import origins
from xaiws_jupyter.credentials.routes import choose_route, unlock
from xaiws_jupyter.credentials.saved import save_key
from xaiws_jupyter.settings.places import keys_file
from xaiws_jupyter.testing import Fault, Reply

from support.talk import calling, look_up, midway, write_json
from support.token_server import TokenServer

pytestmark = pytest.mark.anyio
XAI = "wss://api.x.ai/v1/responses"
GATEWAY = "wss://gateway.example/v1/responses"
LOCAL = "ws://localhost:9/v1/responses"


@pytest.fixture
def route(monkeypatch):
    """Finds the URL and key that a request would use, and sends nothing."""
    monkeypatch.delenv("XAIWS_URL")

    async def find(**given):
        settings = Grok(**given)
        found = await unlock(choose_route(settings), settings)
        return found.url, found.token

    return find


@pytest.fixture
def pi(home):
    def save(record=None, base_url=None):
        write_json(home / "pi" / "models.json", {"providers": {"xai": {"baseUrl": base_url}}})
        record = record or {"type": "api_key", "key": "pi-key"}
        return write_json(home / "pi" / "auth.json", {"xai": record})

    return save


def route_in_new_process(code="", **env):
    """What is ambient is judged by a process's first environment, so this needs a new one."""
    script = (
        "import os; from xaiws_jupyter import Grok; settings = Grok()\n"
        f"from xaiws_jupyter.credentials.routes import choose_route\n{code}\n"
        "route = choose_route(settings); print(route.url, route.source)"
    )
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr.splitlines()[-1]


async def test_the_variable_comes_first_then_the_saved_key_then_pi(route, pi, monkeypatch):
    with pytest.raises(CredentialError, match=r"No xAI key was found\. Run `%grok login`"):
        await route()
    pi()
    assert await route() == (XAI, "pi-key")
    save_key(origins.origin(XAI), "\ufeffsaved-key\r\n")
    assert await route() == (XAI, "saved-key")
    monkeypatch.setenv("XAI_API_KEY", " env-key\r")
    assert await route() == (XAI, "env-key")


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ({"base_url": "https://eu-west-1.api.x.ai"}, "wss://eu-west-1.api.x.ai/v1/responses"),
        ({"base_url": "https://api.x.ai/v2/?a=1#b"}, "wss://api.x.ai/v2/responses"),
        ({"base_url": "https://api.x.ai/v1/responses"}, XAI),
        ({"base_url": "https://gateway.example", "url": LOCAL}, LOCAL),
        ({"url": "http://127.0.0.1:9/v1/"}, "http://127.0.0.1:9/v1/responses"),
    ],
)
async def test_the_url_is_explicit_or_derived_from_the_base(route, monkeypatch, given, url):
    monkeypatch.setenv("XAI_API_KEY", "env-key")

    assert await route(**given) == (url, "env-key")


@pytest.mark.parametrize("host", ["gateway.example", "notx.ai", "api.x.ai.example"])
async def test_a_foreign_base_url_is_an_error(route, host):
    with pytest.raises(SettingsError, match="XAIWS_URL"):
        await route(base_url=f"https://{host}/v1")


def test_other_endpoints_derive_from_the_active_url():
    url = "wss://gateway.example:8443/xai/v1/responses"

    assert origins.sibling(url, "models") == "https://gateway.example:8443/xai/v1/models"


async def test_a_saved_key_goes_only_to_its_origin_or_loopback(route):
    save_key(origins.origin(XAI), "xai-key")
    assert [(await route(url=url))[1] for url in (XAI, LOCAL, GATEWAY)] == ["xai-key"] * 2 + [""]

    save_key(origins.origin(GATEWAY), "gateway-key")
    for url, key in {
        "https://GATEWAY.example:443/v1": "gateway-key",
        "wss://gateway.example:444": "",
        "ws://gateway.example": "",
        XAI: "xai-key",
    }.items():
        assert (await route(url=url))[1] == key


@pytest.mark.parametrize("url", ["ws://api.x.ai/v1", "http://gateway.example/v1"])
async def test_a_key_never_goes_unencrypted_beyond_loopback(route, url):
    save_key(origins.origin(url), "key")

    with pytest.raises(CredentialError, match="never sent unencrypted"):
        await route(url=url)


def test_a_url_set_by_code_gets_no_ambient_key(route):
    by_variable = f"os.environ['XAIWS_URL'] = {GATEWAY!r}"
    with_its_own_key = f"{by_variable}; os.environ['XAI_API_KEY'] = 'theirs'"

    assert route_in_new_process(XAI_API_KEY="k", XAIWS_URL=GATEWAY) == f"{GATEWAY} XAI_API_KEY"
    assert route_in_new_process(f"settings.url = {GATEWAY!r}", XAI_API_KEY="k") == GATEWAY
    assert route_in_new_process(by_variable, XAI_API_KEY="k") == GATEWAY
    assert route_in_new_process(with_its_own_key, XAI_API_KEY="k") == f"{GATEWAY} XAI_API_KEY"


def test_a_kernel_tells_the_users_configuration_from_the_notebooks(home, start_kernel):
    profile = home / "ipython" / "profile_default"
    profile.mkdir(parents=True)
    (profile / "ipython_config.py").write_text(f"c.Grok.url = {GATEWAY!r}")
    elsewhere = "%config Grok.url = 'wss://other.example'"

    def is_withheld(kernel, *cells):
        for cell in cells:
            kernel.run(cell)
        return "XAI_API_KEY is not sent" in kernel.run("%grok status").stdout

    kernel = start_kernel(XAI_API_KEY="ambient")
    assert not is_withheld(kernel, "%load_ext xaiws_jupyter", "%config Grok.effort = 'low'")
    assert is_withheld(kernel, elsewhere)
    assert is_withheld(start_kernel(XAI_API_KEY="ambient"), elsewhere, "%load_ext xaiws_jupyter")


async def test_pis_url_applies_to_pis_credential_alone(route, pi, monkeypatch):
    pi()
    monkeypatch.setenv("PI_XAI_WS_URL", LOCAL)
    assert await route() == (LOCAL, "pi-key")
    assert await route(url=GATEWAY) == (GATEWAY, "")

    monkeypatch.setenv("XAI_API_KEY", "env-key")
    assert await route(url=XAI) == (XAI, "env-key")


async def test_the_variable_is_not_sent_to_xai_while_pi_uses_a_proxy(route, pi, monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", "env-key")
    pi(base_url="https://eu-west-1.api.x.ai/v1")
    assert await route() == (XAI, "env-key")

    pi(base_url="https://gateway.example/v1").unlink()
    with pytest.raises(CredentialError, match=f"set XAIWS_URL to that server's .* or to {XAI}"):
        await route()
    assert await route(url=XAI) == (XAI, "env-key")
    assert route_in_new_process(XAIWS_URL=GATEWAY) == f"{GATEWAY} XAI_API_KEY"

    pi()
    monkeypatch.setenv("PI_XAI_WS_URL", LOCAL)
    with pytest.raises(CredentialError, match="Pi is pointed at a server other than xAI"):
        await route()


def test_a_route_is_chosen_by_the_files_as_they_were_last_reread(route):
    settings = Grok()
    settings.reread()
    save_key(origins.origin(XAI), "saved-key")
    assert choose_route(settings).token == ""
    settings.reread()
    assert choose_route(settings).token == "saved-key"


async def test_a_key_for_pis_proxy_goes_nowhere_else(route, pi, monkeypatch):
    pi(base_url="https://eu-west-1.api.x.ai/v1")
    assert await route() == ("wss://eu-west-1.api.x.ai/v1/responses", "pi-key")

    pi(base_url="https://gateway.example/v1")
    with pytest.raises(SettingsError, match="PI_XAI_WS_URL"):
        await route()
    assert route_in_new_process(PI_XAI_WS_URL=GATEWAY) == f"{GATEWAY} Pi's auth.json"
    for url in (XAI, LOCAL):
        assert route_in_new_process(PI_XAI_WS_URL=GATEWAY, XAIWS_URL=url) == url

    monkeypatch.setenv("PI_XAI_WS_URL", GATEWAY)
    with pytest.raises(CredentialError, match="before Jupyter starts"):
        await route()


def test_a_refresh_token_goes_only_to_xai_or_loopback(route, pi):
    pi({"type": "oauth", "access": "good", "refresh": "r", "expires": 10**15})
    code = (
        "import asyncio; from xaiws_jupyter.credentials.routes import unlock\n"
        "asyncio.run(unlock(choose_route(settings), settings))"
    )

    assert "token_url" in route_in_new_process(code, XAIWS_TOKEN_URL="https://gateway.example")


async def test_a_mangled_key_or_key_file_is_named_and_not_quoted(route, monkeypatch):
    keys_file().parent.mkdir(parents=True)
    keys_file().write_text('{"https://api.x.ai": "sec')
    with pytest.raises(CredentialError, match=r"keys\.json cannot be read"):
        await route()

    monkeypatch.setenv("XAI_API_KEY", "sec ret…")
    with pytest.raises(CredentialError, match="XAI_API_KEY is empty or holds") as raised:
        await route()
    assert "sec" not in str(raised.value)


@pytest.fixture
def tokens(xai, monkeypatch):
    """Pi alone has a credential, and its URL is the simulator's."""
    monkeypatch.delenv("XAI_API_KEY")
    monkeypatch.setenv("PI_XAI_WS_URL", xai.url)
    with TokenServer() as server:
        monkeypatch.setenv("XAIWS_TOKEN_URL", server.url)
        yield server


async def test_pis_key_is_read_from_a_file_saved_on_windows(xai, tokens, talk, folder, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(folder))
    document = {"café": {"key": "é"}, "xai": {"type": "api_key", "key": f" {xai.api_key} "}}
    text = json.dumps(document, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    (folder / "auth.json").write_bytes(text.encode("utf-8-sig"))
    (folder / "models.json").write_bytes("{\r\n// é\r\n}\r\n".encode("utf-8-sig"))

    await talk.ask()

    assert xai.requests[0].headers["authorization"] == f"Bearer {xai.api_key}"


async def test_pis_login_is_refreshed_when_expired_and_once_when_refused(xai, tokens, talk, pi):
    file = pi(tokens.record())
    xai.api_key = "access-1"
    await talk.ask("One")

    xai.api_key = "access-2"
    xai.will_answer(Fault.error("bad_token"))
    await talk.ask("Two")
    assert talk.view.told("Getting a new one") and xai.requests[-1].user_messages == ["One", "Two"]
    assert json.loads(file.read_text())["xai"]["refresh"] == "refresh-2"

    xai.api_key = "never"
    xai.drop_connections()
    assert "Pi's auth.json" in str(await talk.fails())
    assert (tokens.issued, tokens.revoked) == (3, False)


async def test_a_server_that_needs_no_key_gets_none(xai, talk, monkeypatch):
    monkeypatch.delenv("XAI_API_KEY")
    assert (await talk.fails()).kind == "no_key"

    xai.api_key = None
    await talk.ask()
    assert "authorization" not in xai.requests[0].headers


async def test_no_log_error_or_repr_holds_a_key_or_any_content(
    xai, either_transport, talk_with, capsys, caplog
):
    caplog.set_level(logging.DEBUG)
    talk = talk_with(debug=True, api_key=xai.api_key)
    echo = json.dumps({"error": f"Incorrect API key provided: {xai.api_key}, or xai-s***y"})
    xai.will_answer(
        Fault.drop(), calling("SECRET"), midway(Fault.drop()), Reply("SECRET", "SECRET")
    )
    xai.will_answer(midway(Fault.frame(echo)))

    await talk.ask("SECRET", system="SECRET", tools=[look_up])
    error = await talk.fails()

    debug = capsys.readouterr().err
    assert all(word in debug for word in ("connected", "items=4", "remedy=REPLAY", "bytes="))
    assert "SECRET" not in debug + caplog.text
    found = traceback.TracebackException.from_exception(error)
    settings, conversation = talk.session.settings, talk.session._conversation
    reprs = [error, vars(conversation), vars(conversation.channel), choose_route(settings)]
    assert "xai-s" not in "".join([debug, caplog.text, *found.format(), repr(reprs)])


def test_login_saves_a_hidden_key_that_no_output_or_journal_holds(xai, home, open_notebook):
    notebook = open_notebook(XAI_API_KEY=None, XAIWS_DEBUG=1)
    notebook.run("%load_ext xaiws_jupyter")
    error = notebook.run("%%grok\nHi", fails=True).error
    assert "%grok login" in error and len(error.splitlines()) <= 3

    login = notebook.send("%grok login")
    assert notebook.kernel.client.get_stdin_msg(timeout=60)["content"]["password"] is True
    notebook.kernel.client.input(xai.api_key)
    results = [notebook.kernel.wait(login)]
    results += map(notebook.run, ["%%grok\nHi", "%grok status", "%grok models", "%config Grok"])

    assert xai.api_key not in str([result.messages for result in results])
    files = [path for path in home.rglob("*") if path.is_file()]
    assert [path for path in files if xai.api_key.encode() in path.read_bytes()] == [keys_file()]
    assert os.name != "posix" or stat.S_IMODE(keys_file().stat().st_mode) == 0o600

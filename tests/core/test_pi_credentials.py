import json
import os
import ssl
import stat
import subprocess
import sys
import threading
import time
import traceback

import pytest

from xaiws_jupyter.credentials.pi import has_pi_credential, pi_base_url, pi_credential
from xaiws_jupyter.credentials.pi_lock import pi_lock
from xaiws_jupyter.credentials.pi_oauth import CLIENT_ID
from xaiws_jupyter.errors import CredentialError
from xaiws_jupyter.settings.files import read_content

from support.token_server import TokenServer

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links or limits")

CLIENT = """
import ssl, sys
from pathlib import Path
from xaiws_jupyter.settings.files import read_content
from xaiws_jupyter.credentials.pi import pi_credential
def token(rejected=None):
    tls = lambda: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return pi_credential(Path(sys.argv[1]), token_url=sys.argv[2], tls=tls, rejected=rejected).token
"""


class Pi:
    def __init__(self, directory, server):
        self.directory, self.server = directory, server
        self.file = directory / "auth.json"
        self.lock = directory / "auth.json.lock"

    def save(self, record, **others):
        self.file.write_text(json.dumps({**others, "xai": record}, indent=2), encoding="utf-8")

    def saved(self):
        return json.loads(self.file.read_text(encoding="utf-8"))

    def credential(self, rejected=None, url=None):
        return pi_credential(
            self.directory,
            token_url=url or self.server.url,
            tls=lambda: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            rejected=rejected,
        )

    def process(self, code):
        command = [sys.executable, "-c", CLIENT + code, str(self.directory), self.server.url]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)

    def command(self, code):
        script = self.directory / "key.py"
        script.write_text(code, encoding="utf-8")
        self.save({"type": "api_key", "key": f'!"{sys.executable}" "{script}"'})


@pytest.fixture
def pi(tmp_path):
    directory = tmp_path / "pi agént"
    directory.mkdir()
    with TokenServer() as server:
        yield Pi(directory, server)


@pytest.mark.parametrize(
    "text", [None, "", "{}", '{"other": {"type": "api_key"}}', '{"xai": {"type": "api_key"}}']
)
def test_a_file_without_an_xai_credential_gives_none(pi, text):
    if text is not None:
        pi.file.write_text(text)
    may_be_half_written = pi.file.exists() and not pi.file.read_bytes()
    assert has_pi_credential(read_content(pi.file)) == may_be_half_written
    assert pi.credential() is None


@pytest.mark.parametrize(
    ("key", "token"),
    [
        ("xai-literal\n", "xai-literal"),
        ("$PI_TEST_KEY", "process"),
        ("a-${PI_TEST_KEY}-$PI_TEST_BOTH", "a-process-record"),
        ("$!a$$b$", "!a$b$"),
        ("${not-$a-name}$1${", "${not-$a-name}$1${"),
        (None, "fallback"),
    ],
)
def test_a_key_is_a_literal_or_a_template(pi, monkeypatch, key, token):
    monkeypatch.setenv("PI_TEST_KEY", "process")
    monkeypatch.setenv("PI_TEST_BOTH", "process")
    env = {"PI_TEST_BOTH": "record", "XAI_API_KEY": "fallback"}
    pi.save({"type": "api_key", "key": key, "env": env})
    credential = pi.credential()
    assert (credential.token, credential.oauth) == (token, False)
    assert token not in repr(credential)


@pytest.mark.parametrize(
    ("key", "cause"),
    [("$PI_TEST_UNSET", "PI_TEST_UNSET"), ("a$hunter2", "not set"), ("a\nhunter2", "line break")],
)
def test_an_unusable_key_is_explained_and_never_shown(pi, key, cause):
    pi.save({"type": "api_key", "key": key})
    with pytest.raises(CredentialError, match=cause) as caught:
        pi.credential()
    assert "hunter2" not in str(caught.value)


def test_a_command_runs_once_and_only_when_the_key_is_needed(pi):
    pi.command("open(__file__ + '.runs', 'a').write('x'); print('from-command')")
    runs = pi.directory / "key.py.runs"
    assert has_pi_credential(read_content(pi.file))
    assert not runs.exists()
    assert [pi.credential().token, pi.credential().token] == ["from-command"] * 2
    assert runs.read_text() == "x"


def test_a_failed_command_hides_its_output_and_is_tried_again(pi, capfd):
    pi.command("import sys; print('hunter2'); print('hunter2', file=sys.stderr); sys.exit(3)")
    with pytest.raises(CredentialError, match="status 3") as caught:
        pi.credential()
    assert "hunter2" not in str(caught.value) + str(capfd.readouterr())
    pi.command("print('unlocked')")
    assert pi.credential().token == "unlocked"


def test_a_valid_login_is_only_read(pi):
    pi.save(pi.server.record(3600))
    before = pi.file.stat().st_mtime_ns
    credential = pi.credential(rejected="some-older-token")
    assert (credential.token, credential.oauth) == ("access-0", True)
    assert (pi.server.requests, pi.file.stat().st_mtime_ns) == ([], before)


def test_a_login_near_expiry_is_refreshed_and_the_rest_of_the_file_kept(pi):
    other = {"type": "api_key", "key": "clé"}
    pi.save(pi.server.record(200) | {"account": "kept"}, other=other)
    pi.file.write_bytes(b"\xef\xbb\xbf" + pi.file.read_bytes().replace(b"\n", b"\r\n"))
    assert has_pi_credential(read_content(pi.file))
    assert pi.server.requests == []

    assert pi.credential().token == "access-1"

    form = {"grant_type": "refresh_token", "refresh_token": "refresh-0", "client_id": CLIENT_ID}
    assert pi.server.requests == [form]
    saved = pi.saved()
    assert pi.file.read_text(encoding="utf-8") == json.dumps(saved, indent=2, ensure_ascii=False)
    assert saved["xai"].pop("expires") / 1000 == pytest.approx(time.time() + 21_300, abs=60)
    record = {"type": "oauth", "access": "access-1", "refresh": "refresh-1", "account": "kept"}
    assert saved == {"other": other, "xai": record}
    assert list(pi.directory.iterdir()) == [pi.file]


def test_a_rejected_token_is_replaced_once(pi):
    pi.save(pi.server.record(3600))
    assert [pi.credential("access-0").token for _ in range(2)] == ["access-1"] * 2
    assert len(pi.server.requests) == 1


def test_a_reply_without_rotation_keeps_the_refresh_token_for_an_hour(pi):
    pi.save(pi.server.record())
    pi.server.scripted.append((200, {"access_token": "new"}, {}))
    assert pi.credential().token == "new"
    assert pi.saved()["xai"]["refresh"] == "refresh-0"
    assert pi.saved()["xai"]["expires"] / 1000 == pytest.approx(time.time() + 3300, abs=60)


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (400, {"error": "invalid_grant", "error_description": "refresh-0"}, "/login in Pi"),
        (503, b"<html>refresh-0", "HTTP 503"),
        (200, [], "no token"),
        (307, {}, "HTTP 307"),
    ],
)
def test_a_failed_refresh_changes_nothing_and_shows_no_token(pi, status, body, cause):
    pi.save(pi.server.record())
    before = pi.file.read_bytes()
    pi.server.scripted.append((status, body, {"Location": pi.server.url}))
    with pytest.raises(CredentialError, match=cause) as caught:
        pi.credential()
    assert "refresh-0" not in "".join(traceback.format_exception(caught.value))
    assert (pi.file.read_bytes(), len(pi.server.requests)) == (before, 1)
    assert not pi.lock.exists()


def test_a_token_that_is_still_good_outlives_a_failed_early_refresh(pi):
    pi.save(pi.server.record(200))
    pi.server.scripted += [(503, {}, {})] * 2
    assert pi.credential().token == "access-0"
    with pytest.raises(CredentialError):
        pi.credential(rejected="access-0")


def test_a_loopback_token_server_is_reached_without_the_proxy(pi, monkeypatch):
    pi.save(pi.server.record())
    with TokenServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/oauth2/token"))
        monkeypatch.setenv("no_proxy", "")
        assert pi.credential().token == "access-1"
    assert proxy.requests == []


def test_a_failed_connection_is_a_credential_error(pi):
    pi.save(pi.server.record())
    with pytest.raises(CredentialError, match="Check the network"):
        pi.credential(url=pi.server.url.replace("http:", "https:"))


@posix_only
def test_a_symlink_and_the_mode_survive_and_the_real_path_is_locked(pi, tmp_path):
    real = tmp_path / "dotfiles.json"
    pi.file.symlink_to(real)
    pi.save(pi.server.record())
    real.chmod(0o640)
    locked = []
    pi.server.on_request = lambda: locked.append((tmp_path / "dotfiles.json.lock").is_dir())
    assert pi.credential().token == "access-1"
    assert locked == [True]
    assert pi.file.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert "refresh-1" in real.read_text()


@posix_only
def test_no_token_is_spent_when_its_successor_could_not_be_saved(pi):
    pi.save(pi.server.record())
    before = pi.file.read_bytes()
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({len(before) + 5},) * 2)"
    _, errors = pi.process(f"sys.dont_write_bytecode = True\n{limit}\ntoken()").communicate()
    assert "cannot be written" in errors
    assert (pi.server.requests, pi.file.read_bytes()) == ([], before)


def test_a_half_written_file_is_read_again_when_pi_lets_go(pi):
    pi.lock.mkdir()
    pi.file.write_text('{"xai": {"type": "oa')

    def finish():
        pi.save(pi.server.record(3600))
        pi.lock.rmdir()

    threading.Timer(0.4, finish).start()
    assert pi.credential().token == "access-0"


def test_a_damaged_file_is_named_and_left_alone(pi):
    pi.file.write_text('{"xai": {"key": "hunter2')
    assert has_pi_credential(read_content(pi.file))
    with pytest.raises(CredentialError, match=r"auth\.json is not a valid JSON") as caught:
        pi.credential()
    assert "hunter2" not in str(caught.value)
    assert pi.file.read_text() == '{"xai": {"key": "hunter2'


def test_a_refresh_that_pi_finishes_first_is_used(pi):
    pi.save(pi.server.record())
    pi.lock.mkdir()

    def finish():
        pi.save(pi.server.record(3600) | {"access": "from-pi"})
        pi.lock.rmdir()

    threading.Timer(0.2, finish).start()
    assert pi.credential().token == "from-pi"
    assert pi.server.requests == []


def test_a_live_lock_is_respected_and_a_stale_one_broken(pi):
    pi.save(pi.server.record())
    pi.lock.mkdir()
    with pytest.raises(CredentialError, match="has held Pi's lock"), pi_lock(pi.file, wait_s=0.05):
        pytest.fail("took a lock that was held")
    os.utime(pi.lock, (time.time() - 31,) * 2)
    assert pi.credential().token == "access-1"
    assert list(pi.directory.iterdir()) == [pi.file]


def test_a_held_lock_is_kept_fresh(pi):
    with pi_lock(pi.file):
        taken = pi.lock.stat().st_mtime_ns
        while pi.lock.stat().st_mtime_ns == taken:
            time.sleep(0.05)
        assert pi.lock.stat().st_mtime_ns > taken
    assert not pi.lock.exists()


def test_a_lock_that_another_process_took_over_is_not_removed(pi):
    with pi_lock(pi.file):
        pi.lock.rmdir()
        pi.lock.mkdir()
        os.utime(pi.lock, (time.time() + 1,) * 2)
    assert pi.lock.exists()


def test_two_racing_processes_never_reuse_a_refresh_token(pi):
    pi.save(pi.server.record())
    pi.lock.mkdir()
    os.utime(pi.lock, (0, 0))
    pi.server.delay_s = 0.02
    code = "import httpx; print(flush=True); input(); held = token()\n"
    racers = [pi.process(code + "for _ in range(10): held = token(held)") for _ in range(2)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)

    assert [racer.communicate()[1] for racer in racers] == ["", ""]
    assert not pi.server.revoked
    assert pi.server.issued > 10
    assert pi.saved()["xai"]["refresh"] == f"refresh-{pi.server.issued}"


def test_the_base_url_is_read_through_comments_and_trailing_commas(pi):
    assert pi_base_url(read_content(pi.directory / "models.json")) is None
    models = pi.directory / "models.json"
    models.write_bytes(
        b'\xef\xbb\xbf// a "proxy\r\n{"providers": {"xai": {\r\n'
        b'"baseUrl": "https://proxy.example/v1,]", // ours\r\n},},}'
    )
    assert pi_base_url(read_content(pi.directory / "models.json")) == "https://proxy.example/v1,]"
    models.write_text('{"providers": {"other": {"baseUrl": "https://other.example"}}}')
    assert pi_base_url(read_content(pi.directory / "models.json")) is None
    models.write_text('{"providers": {"xai": {"baseUrl": "https://proxy')
    with pytest.raises(CredentialError, match=r"models\.json"):
        pi_base_url(read_content(pi.directory / "models.json"))

"""Where each setting comes from, and what a bad value does."""

import asyncio
import os
import subprocess
import sys

import pytest
from traitlets.config import Config

from xaiws_jupyter import Grok, Session, SettingsError

from support.talk import write_json

# The settings shared with pi-xai-ws: variable, file key, default, and whether 0 is valid.
SHARED = [
    ("PING_INTERVAL_MS", "pingIntervalMs", 15_000, False),
    ("LIVENESS_TIMEOUT_MS", "livenessTimeoutMs", None, False),
    ("IDLE_TIMEOUT_MS", "idleTimeoutMs", 300_000, False),
    ("LOOP_NOVELTY_THRESHOLD", "loopNoveltyThreshold", 0.85, False),
    ("LOOP_RECOVERY_LIMIT", "loopRecoveryLimit", 2, True),
    ("LOOP_RECOVERY_COOLDOWN_MS", "loopRecoveryCooldownMs", 600_000, False),
    ("LOOP_RECOVERY_BUDGET_MS", "loopRecoveryBudgetMs", 1_800_000, True),
    ("MAX_AGE_MS", "maxAgeMs", 1_440_000, False),
    ("MAX_STORED_CONTEXT_TOKENS", "maxStoredContextTokens", None, False),
    ("MAX_REQUEST_IMAGE_BYTES", "maxRequestImageBytes", 8_388_608, False),
]
each_shared = pytest.mark.parametrize(("name", "key", "default", "takes_zero"), SHARED)


@pytest.fixture
def ours(home):
    return home / "config" / "xaiws.json"


@pytest.fixture
def pis(home):
    return home / "pi" / "pi-xai-ws.json"


def read(name, **given):
    settings = Grok(config=Config(Grok=Config(given)))
    settings.reread()
    return getattr(settings, name.lower())


@each_shared
def test_each_source_overrides_those_below_it(
    ours, pis, monkeypatch, name, key, default, takes_zero
):
    values = [n / 10 if "THRESHOLD" in name else n for n in range(3, 8)]
    assert read(name) == default

    write_json(pis, {key: values[0]})
    assert read(name) == values[0]
    write_json(ours, {key: values[1]})
    assert read(name) == values[1]
    monkeypatch.setenv(f"PI_XAI_WS_{name}", str(values[2]))
    assert read(name) == values[2]
    monkeypatch.setenv(f"XAIWS_{name}", f" {values[3]}\r")
    assert read(name) == values[3]
    assert read(name, **{name.lower(): values[4]}) == values[4]


@each_shared
def test_an_invalid_value_falls_to_the_file_and_then_the_default(
    pis, monkeypatch, capsys, name, key, default, takes_zero
):
    for bad in ["-1", "soon", "nan", "inf", "1.5", "1,5", *([] if takes_zero else ["0"])]:
        monkeypatch.setenv(f"PI_XAI_WS_{name}", bad)
        write_json(pis, {key: 1})
        assert read(name) == 1
        write_json(pis, {key: True})
        assert read(name) == default

    variable_warning, file_warning = capsys.readouterr().err.splitlines()
    assert f"PI_XAI_WS_{name}" in variable_warning and str(pis) in file_warning
    monkeypatch.setenv(f"PI_XAI_WS_{name}", "0")
    assert read(name) == (0 if takes_zero else default)


def test_debug_is_off_until_either_variable_is_1(monkeypatch):
    assert read("debug") is False
    monkeypatch.setenv("PI_XAI_WS_DEBUG", "1")
    assert read("debug") is True
    monkeypatch.setenv("XAIWS_DEBUG", "0")
    assert read("debug") is False


@pytest.mark.parametrize("name", ["MODE", "URL", "BASE_URL", "MAX_COST_USD"])
def test_a_setting_that_guards_money_or_a_key_is_never_guessed(monkeypatch, name):
    monkeypatch.setenv(f"XAIWS_{name}", "xai-pasted-key")

    with pytest.raises(SettingsError, match=f"XAIWS_{name}") as raised:
        read(name)
    assert "pasted" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(folder, monkeypatch, encoding):
    for variable, name, line in [
        ("JUPYTER_CONFIG_DIR", "xaiws.json", '"system": "Réponds brièvement."'),
        ("PI_CODING_AGENT_DIR", "pi-xai-ws.json", '"maxAgeMs": 5'),
    ]:
        monkeypatch.setenv(variable, str(folder))
        (folder / name).write_bytes(f"\r\n{{\r\n\t{line}\r\n}}\r\n".encode(encoding))

    assert (read("system"), read("max_age_ms")) == ("Réponds brièvement.", 5)


def test_a_misspelt_key_in_our_file_is_pointed_out(xai, ours, capsys):
    write_json(ours, {"max_tokens": 20, "Model": "grok-4.3", "_comment": "Mine"})

    asyncio.run(Session().ask("Hi"))

    warnings = capsys.readouterr().err
    assert "Did you mean maxTokens?" in warnings and "Did you mean model?" in warnings
    assert "max_output_tokens" not in xai.requests[0].body


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n  "maxCostUsd": 0\n  "storeResponses": true\n}', "delimiter: line 3 column 3"),
        ("", "not valid JSON"),
        ("true", "not a JSON object"),
        (None, "cannot be read"),
        ('{"max_cost_usd": 0}', "Did you mean maxCostUsd"),
        ('{"XAIWS_MODE": "replay"}', "Did you mean mode"),
        ('{"URL": "wss://gateway.example"}', "Did you mean url"),
    ],
)
def test_nothing_is_sent_while_our_file_may_hide_a_cap_a_mode_or_a_url(xai, ours, text, cause):
    ours.parent.mkdir()
    ours.mkdir() if text is None else ours.write_text(text)

    with pytest.raises(SettingsError, match=cause) as raised:
        asyncio.run(Session().ask("Hi"))

    assert str(ours) in str(raised.value) and xai.http_calls == []
    assert read("store") is False


def test_a_damaged_file_stops_only_what_would_reach_a_server(xai, ours, notebook):
    answer = notebook.run("%%grok\nOne", id="one").text
    notebook.save()
    ours.parent.mkdir(exist_ok=True)
    ours.write_text('{"maxCostUsd": 0,}')
    notebook.restart()
    xai.http_calls.clear()

    assert notebook.run(id="load").outputs == []
    replayed = notebook.run(id="one")
    assert (replayed.text, replayed.stderr) == (answer, "")
    assert "is not valid JSON" in notebook.run("%grok status").stdout
    assert "--effort" in notebook.run("%grok help").stdout
    batch = "from xaiws_jupyter import ask_each\nask_each(['Two'])"
    for cell in ("%%grok\nTwo", batch, "%grok models", "%grok login"):
        assert "is not valid JSON" in notebook.run(cell, fails=True).error
    assert xai.http_calls == []

    ours.write_text("{}")
    notebook.run("%%grok\nTwo")
    assert xai.requests[-1].user_messages == ["One", "Two"]


def test_a_damaged_file_of_pis_is_skipped_with_one_warning(xai, pis, capsys):
    pis.parent.mkdir()
    pis.write_text('{"maxAgeMs": 5,')

    for _ in range(2):
        asyncio.run(Session().ask("Hi"))

    (warning,) = capsys.readouterr().err.splitlines()
    assert str(pis) in warning and len(xai.requests) == 2


def test_nothing_is_read_from_the_notebooks_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    for name in ("xaiws.json", ".jupyter/xaiws.json", "pi-xai-ws.json", ".pi/pi-xai-ws.json"):
        write_json(folder / name, {"storeResponses": True, "maxAgeMs": 5})

    assert (read("store"), read("max_age_ms")) == (False, 1_440_000)


def stores_in_new_process(code="", **env):
    """The variable is judged by a process's first environment, so this needs a new one."""
    script = (
        "import os; from xaiws_jupyter import Grok; settings = Grok(); settings.reread()\n"
        f"{code}\nprint(settings.store)"
    )
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=True)
    return done.stdout == "True\n"


@pytest.mark.parametrize(
    ("value", "stores"),
    [("1", True), ("true", True), ("0", False), ("yes", False), ("2", False), ("", False)],
)
def test_the_store_variable_wins_whenever_it_is_defined(ours, value, stores):
    write_json(ours, {"storeResponses": not stores})

    assert stores_in_new_process() is not stores
    assert stores_in_new_process(XAIWS_STORE=value) is stores


@pytest.mark.parametrize("value", ["true", 1])
def test_a_doubtful_value_in_the_file_leaves_storage_off_with_one_warning(ours, capsys, value):
    write_json(ours, {"storeResponses": value})

    assert (read("store"), read("store")) == (False, False)
    (warning,) = capsys.readouterr().err.splitlines()
    assert str(ours) in warning


def test_a_notebook_cannot_turn_storage_on_with_the_variable(xai, notebook):
    notebook.run("%env XAIWS_STORE=1")

    assert "before Jupyter starts" in notebook.run("%%grok\nHi").stderr
    assert (xai.requests[0].body["store"], xai.stored) == (False, [])


def test_code_can_withdraw_the_users_consent_but_not_their_refusal(ours):
    write_json(ours, {"storeResponses": True})

    assert not stores_in_new_process("os.environ['XAIWS_STORE'] = '0'", XAIWS_STORE="1")
    assert not stores_in_new_process("os.environ['XAIWS_STORE'] = '1'", XAIWS_STORE="0")
    assert not stores_in_new_process("del os.environ['XAIWS_STORE']", XAIWS_STORE="0")


def test_pis_opt_in_to_storage_is_not_inherited(pis, monkeypatch):
    write_json(pis, {"storeResponses": True})
    monkeypatch.setenv("PI_XAI_WS_STORE", "1")

    assert read("store") is False


def test_traitlets_turn_storage_off_but_never_on(ours, capsys):
    assert read("store", store=True) is False and "XAIWS_STORE=1" in capsys.readouterr().err
    write_json(ours, {"storeResponses": True})
    assert (read("store", store=True), read("store", store=False)) == (True, False)


def test_precedence_in_a_kernel(xai, home, ours, open_notebook):
    write_json(ours, {"model": "grok-4.3", "effort": "low", "temperature": 0.1, "maxTokens": 100})
    profile = home / "ipython" / "profile_default"
    profile.mkdir(parents=True)
    (profile / "ipython_config.py").write_text("c.Grok.temperature = 0.3\nc.Grok.max_tokens = 300")
    notebook = open_notebook(XAIWS_EFFORT="high", XAIWS_TEMPERATURE="0.2", XAIWS_MAX_TOKENS="200")

    def sent(flags=""):
        result = notebook.run(f"%%grok --fresh {flags}\nHi")
        body = xai.requests[-1].body
        fields = "model", "reasoning", "temperature", "max_output_tokens", "store"
        return [body[name] for name in fields], result.stderr

    assert notebook.run("%load_ext xaiws_jupyter").outputs == [] and xai.http_calls == []
    notebook.run("%config Grok.max_tokens = 400\n%config Grok.store = True")
    assert sent()[0] == ["grok-4.3", {"effort": "high"}, 0.3, 400, False]
    assert sent("--max-tokens 500")[0][3] == 500

    notebook.run("%config Grok.temperature = 7")
    fields, warning = sent()
    assert fields[2] == 0.2 and "Grok.temperature from traitlets" in warning
    assert sent() == (fields, "")

    write_json(ours, {"model": "grok-4.5"})
    assert sent()[0][0] == "grok-4.5"

    notebook.run("%config Grok.mode = 'replya'")
    count = len(xai.requests)
    assert "auto, replay, live" in notebook.run("%%grok\nHi", fails=True).error
    assert len(xai.requests) == count


def test_config_lists_the_settings_without_a_key_that_the_url_holds(xai, notebook):
    notebook.run(f"%config Grok.url = '{xai.url}?key=hunter2'")

    listing = notebook.run("%config Grok").stdout

    assert "Grok.max_retries (default: 3)\n    Retries after" in listing
    assert "hunter2" not in listing

"""Where each setting comes from, and what a bad value does."""

import pytest

from xaiws_jupyter import Grok, SettingsError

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
    settings = Grok(**given)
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


def test_a_misspelt_key_in_our_file_is_pointed_out(ours, capsys):
    write_json(ours, {"max_cost_usd": 1})

    assert read("max_cost_usd") is None
    assert "Did you mean maxCostUsd?" in capsys.readouterr().err


def test_nothing_is_read_from_the_notebooks_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    for name in ("xaiws.json", ".jupyter/xaiws.json", "pi-xai-ws.json", ".pi/pi-xai-ws.json"):
        write_json(folder / name, {"storeResponses": True, "maxAgeMs": 5})

    assert (read("store"), read("max_age_ms")) == (False, 1_440_000)


@pytest.mark.parametrize(
    ("value", "stores"),
    [("1", True), ("true", True), ("0", False), ("yes", False), ("2", False), ("", False)],
)
def test_the_store_variable_wins_whenever_it_is_defined(ours, monkeypatch, value, stores):
    write_json(ours, {"storeResponses": not stores})
    assert read("store") is not stores

    monkeypatch.setenv("XAIWS_STORE", value)
    assert read("store") is stores


@pytest.mark.parametrize(
    "text",
    ['{"storeResponses": "true"}', '{"storeResponses": 1}', '{"storeResponses": true,', "true", ""],
)
def test_a_doubtful_file_leaves_storage_off_with_one_warning(ours, capsys, text):
    ours.parent.mkdir()
    ours.write_text(text)

    assert (read("store"), read("store")) == (False, False)
    (warning,) = capsys.readouterr().err.splitlines()
    assert str(ours) in warning


def test_an_unreadable_file_leaves_storage_off(ours):
    ours.mkdir(parents=True)

    assert read("store") is False


def test_pis_opt_in_to_storage_is_not_inherited(pis, monkeypatch):
    write_json(pis, {"storeResponses": True})
    monkeypatch.setenv("PI_XAI_WS_STORE", "1")

    assert read("store") is False


def test_traitlets_turn_storage_off_but_never_on(monkeypatch, capsys):
    assert read("store", store=True) is False and "XAIWS_STORE=1" in capsys.readouterr().err
    monkeypatch.setenv("XAIWS_STORE", "1")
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
    assert "Grok.max_age_ms" in notebook.run("%config Grok").stdout

    notebook.run("%config Grok.mode = 'replya'")
    count = len(xai.requests)
    assert "auto, replay, live" in notebook.run("%%grok\nHi", fails=True).error
    assert len(xai.requests) == count

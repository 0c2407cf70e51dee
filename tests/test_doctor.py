"""`xaiws doctor`, run as a user runs it."""

import re
import subprocess
import sys

import pytest

from xaiws_jupyter.testing import Fault, Reply


def capable(request):
    if request.body.get("tools") and not request.tool_results:
        return Reply(calls=[("locker_number", {})])
    if "text" in request.body:
        return '{"answer": true}'
    return Reply("Red." if request.images else "A private answer", thinking="Hm.")


def doctor(*options, typed=""):
    command = [sys.executable, "-c", "from xaiws_jupyter.cli import main; main()", "doctor"]
    done = subprocess.run([*command, *options], input=typed, capture_output=True, text=True)
    verdicts = " ".join(re.findall(r"^(pass|FAIL|skip) ", done.stdout, re.MULTILINE))
    return done.returncode, verdicts, done.stdout + done.stderr


@pytest.mark.parametrize("typed", ["", "\n", "no\n"])
def test_nothing_is_sent_without_a_yes(xai, typed):
    status, _, said = doctor(typed=typed)
    assert status == 1 and "under five cents" in said and xai.http_calls == []


def test_a_capable_server_passes_for_under_five_cents(xai, monkeypatch):
    monkeypatch.setenv("XAIWS_SYSTEM", "A private prompt")
    xai.responder = capable

    status, verdicts, said = doctor(typed="y\n")

    assert (status, verdicts) == (0, " ".join(["pass"] * 6))
    assert "with its encrypted reasoning" in said and "Reported cost: $0.00" in said
    assert len(xai.requests) == 6 and "private" not in said
    assert "private prompt" not in str(xai.requests)


def test_what_was_only_worked_around_fails(xai):
    xai.responder = capable
    first, refusal = Reply("51", thinking="Hm."), Fault.error("ciphertext")
    xai.will_answer(first, refusal, "60", "No tool", "Maybe", Fault.error("image"), "Red")

    status, verdicts, said = doctor("--yes")

    assert (status, verdicts) == (1, "pass FAIL FAIL FAIL FAIL pass")
    assert "its own encrypted reasoning" in said and "refused the image" in said


def test_it_stops_before_five_cents(xai):
    xai.responder = lambda request: Reply("Dear", cost_ticks=210_000_000)
    _, _, said = doctor("--yes")
    assert len(xai.requests) == 2 and "spending cap" in said


def test_the_report_holds_no_key_team_or_private_address(xai):
    echo = f'{{"error": "{xai.api_key} of me@example.org at {xai.url} (127.0.0.1) is odd"}}'
    xai.will_answer(Fault.frame(echo), Fault.error("credits"))

    _, verdicts, said = doctor("--yes")

    assert verdicts == "FAIL FAIL FAIL skip skip skip" and "used all available credits" in said
    for private in (xai.api_key, "example.org", "127.0.0.1", str(xai.port), "00000000-"):
        assert private not in said

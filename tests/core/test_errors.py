"""Each row of xAI's error table, in each wording and envelope."""

import json
from typing import get_args

import pytest

from xaiws_jupyter.testing import ERRORS, Fault, Reply
from xaiws_jupyter.testing.wordings import Envelope

from support.talk import midway, noise

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("either_transport")]


def forms_of(kind):
    """Over HTTP, an error before any event is a status. Later, it is an event as on a socket."""
    for variant in range(len(ERRORS[kind])):
        yield Fault.error(kind, variant=variant)
        for envelope in get_args(Envelope):
            yield Reply(fault=Fault.error(kind, envelope, variant=variant), fault_after=2)


@pytest.mark.parametrize(
    ("kind", "notice"),
    [
        ("capacity", "The server is overloaded. Retry 1 of 3"),
        ("degraded", "The server is overloaded. Retry 1 of 3"),
        ("internal", "The server is overloaded. Retry 1 of 3"),
        ("rate_limit", "Rate limit reached. Retry 1 of 3"),
        ("connection_limit", "Reconnecting"),
    ],
)
async def test_a_passing_error_is_retried(xai, talk, kind, notice):
    for form in forms_of(kind):
        xai.will_answer(form, "Fine")

        assert await talk.text() == "Fine"
        assert talk.view.told(notice) == len(talk.view.notices) == 1
        assert xai.requests[-1].body == xai.requests[-2].body


@pytest.mark.parametrize(
    ("kind", "named", "next_step"),
    [
        ("credits", "credits", "Add credit"),
        ("subscription", "credits", "Add credit"),
        ("bad_key", "bad_key", "The key came from XAI_API_KEY"),
        ("bad_token", "bad_key", "Check the key"),
        ("no_key", "no_key", "%grok login"),
        ("unknown_model", "unknown_model", "%grok models"),
        ("instructions", "bad_request", "--dry-run"),
        ("parameter", "bad_request", "--dry-run"),
        ("empty_message", "bad_request", "--dry-run"),
        ("moderation", "moderation", "Reword"),
        # These have remedies, but none for a first, unstored request that holds only text.
        ("too_long", "too_long", "Send less"),
        ("storage", "storage", "XAIWS_STORE=0"),
        ("lost_id", "lost_reference", "full history"),
        ("ciphertext", "ciphertext", "%grok reset"),
        ("image", "image", "PNG or JPEG"),
    ],
)
async def test_a_lasting_error_is_explained_and_never_retried(xai, talk, kind, named, next_step):
    for count, form in enumerate(forms_of(kind), 1):
        xai.will_answer(form)

        error = await talk.fails()

        assert (error.kind, len(xai.requests)) == (named, count)
        assert getattr(form, "fault", form).wording.message[-20:] in str(error)
        assert next_step in str(error) and len(str(error).splitlines()) <= 3
    await talk.ask("Still there?")
    assert xai.requests[-1].user_messages == ["Still there?"]


async def test_an_overflow_is_compacted_and_sent_again(xai, talk):
    await talk.ask("First")
    for count, form in enumerate(forms_of("too_long")):
        xai.will_answer(form, f"Summary {count}", "Fine")

        assert await talk.text("Next") == "Fine"

        summary, question = xai.requests[-1].user_messages
        assert summary.endswith(f"Summary {count}") and question == "Next"


async def test_undecryptable_reasoning_is_stripped_and_stays_out(xai, talk):
    xai.will_answer(Reply("First", "Hm."))
    await talk.ask()
    for form in forms_of("ciphertext"):
        xai.will_answer(form, Reply("Fine", "Hm."))

        assert await talk.text() == "Fine" and talk.view.told("earlier reasoning")

        sealed = [sum("encrypted_content" in i for i in r.context) for r in xai.requests[-2:]]
        assert sealed == [1, 0]
    xai.will_answer(*[Fault.error("ciphertext")] * 2)
    assert (await talk.fails()).kind == "ciphertext"


async def test_a_refused_image_is_dropped_and_stays_out(xai, talk):
    for seed, form in enumerate(forms_of("image")):
        xai.will_answer(form, "Fine")

        answer = await talk.ask("See $`it`", values={"it": noise(seed, 32)})

        assert [len(request.images) for request in xai.requests[-2:]] == [1, 0]
        assert answer.notes == ("The server refused an image. Sending without it.",)


async def test_a_gateway_timeout_without_a_status_is_retried(xai, talk):
    timeout = '{"error":{"message":"gRPC error: Deadline exceeded","type":"api_error"}}'
    unheard_of = '{"error":{"message":"The moon is \\u001b[31mfull","type":"api_error"}}'
    xai.will_answer(midway(Fault.frame(timeout)), Fault.frame(unheard_of))

    error = await talk.fails()

    assert (error.kind, len(xai.requests)) == ("unknown", 2)
    assert "The moon is" in str(error) and "\x1b" not in str(error)


@pytest.mark.parametrize(
    "error",
    [
        {"message": "Request validation error: unknown field", "type": "api_error"},
        {"message": "litellm.BadRequestError: There are no healthy deployments for grok4"},
        {"message": "No such deployment", "type": "invalid_request_error"},
    ],
)
async def test_a_bad_request_without_a_status_does_not_advise_trying_again(xai, talk, error):
    xai.will_answer(Fault.frame(json.dumps({"error": error})))

    failure = await talk.fails()

    assert failure.kind == "bad_request" and "Check the model" in str(failure)

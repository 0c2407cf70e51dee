import httpx
import pytest

from support.bare_client import BEARER, dial
from support.talk import Talk


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def talk_with(anyio_backend, home):
    """Opens sessions with the settings given, and closes them afterwards."""
    talks = []

    def begin(**settings):
        talks.append(Talk(**settings))
        return talks[-1]

    yield begin
    for talk in talks:
        await talk.session.close()


@pytest.fixture
def talk(xai, talk_with, anyio_backend):
    return talk_with()


@pytest.fixture(params=["socket", "http"])
def either_transport(request, xai, monkeypatch):
    monkeypatch.setenv("XAIWS_URL", xai.http_url if request.param == "http" else xai.url)


@pytest.fixture
def ws(xai):
    with dial(xai) as socket:
        yield socket


@pytest.fixture
def http(xai):
    base_url = xai.http_url.removesuffix("responses")
    with httpx.Client(base_url=base_url, headers=BEARER, trust_env=False) as client:
        yield client

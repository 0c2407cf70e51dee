import pytest

from xaiws_jupyter.testing import Reply


@pytest.fixture
def numbered(xai):
    """Each answer tells which request it was."""
    xai.responder = lambda request: Reply(f"Answer {len(xai.requests) + 1}", thinking="Hm.")

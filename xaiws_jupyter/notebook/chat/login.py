"""Whether a chat should offer its field for a key."""

from ...conversation.spending import LEDGER
from ...credentials import origins
from ...credentials.routes import choose_route
from ...errors import XaiwsError
from ...settings import Grok


def lacks_key_for(settings: Grok) -> str | None:
    """Return the server's origin if there is no key for it, and it has not answered without."""
    try:
        route = choose_route(settings)
    except XaiwsError:  # The first message reports it.
        return None
    has_answered = any(spent.requests for spent in list(LEDGER.lines.values()))
    is_fine = route.source or has_answered or settings.mode == "replay"
    return None if is_fine else origins.origin(route.url)

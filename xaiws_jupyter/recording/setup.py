"""The settings and the server that a call rests on, beyond the options that are in its key."""

import contextlib

from ..conversation.record import Recording, Setup
from ..credentials import origins
from ..credentials.routes import Route, choose_route
from ..digests import digest
from ..errors import XaiwsError
from ..prompt.options import Options
from ..settings import ANSWER_OPTIONS, Grok

SERVER = "server"
NOT_GROKS = "it was not Grok that answered"


class CurrentSetup:
    """Judges recordings against the settings of one call.

    A setting that the notebook chose, now or when it recorded, must be the same. One that comes
    from the machine or the release may differ.
    """

    def __init__(self, settings: Grok, options: Options) -> None:
        self.options = options
        names = [name for name in ANSWER_OPTIONS if name not in options.written]
        self._values = {name: getattr(settings, name) for name in names} | {"model": options.model}
        by_notebook = settings.set_by_notebook
        self._chosen = by_notebook.intersection(names)
        if by_notebook & {"url", "base_url"}:
            self._chosen.add(SERVER)
        route = Route(origins.XAI_URL)
        with contextlib.suppress(XaiwsError):  # A replay needs no server.
            route = choose_route(settings)
        self._values[SERVER] = None if origins.is_xai(route.url) else origins.origin(route.url)
        self.has_key = bool(route.source)
        can_ask = self.has_key and settings.mode != "replay"
        self._can_ask_xai = can_ask and origins.is_xai(route.url)
        self._salted: dict[str, Setup] = {}

    def salted(self, salt: str) -> Setup:
        """Return what a recording with this salt keeps of the setup."""
        if salt not in self._salted:
            given = {name: each for name, each in self._values.items() if each is not None}
            values = {name: digest(salt, each)[:8] for name, each in given.items()}
            self._salted[salt] = Setup(values, tuple(sorted(self._chosen)))
        return self._salted[salt]

    def objection(self, recording: Recording) -> str:
        """Say why a recording cannot stand for the call, if it cannot."""
        chosen = self._chosen.union(recording.setup.chosen if recording.setup else ())
        if changed := [name for name in self.differences(recording) if name in chosen]:
            return f"{_named(changed)} that the notebook sets changed"
        return NOT_GROKS if self._can_ask_xai and not _is_groks(recording) else ""

    def remark(self, recording: Recording) -> str:
        """Say what differs between this machine and the one that made a recording, if anything."""
        if not (changed := self.differences(recording)):
            return ""
        return (
            f"An answer by {recording.calls[-1].model} was replayed, although {_named(changed)} "
            "differed when it was recorded. To ask again, add fresh=True."
        )

    def differences(self, recording: Recording) -> list[str]:
        """Return the names of the settings that differ. Format 1 did not record any."""
        now = self.salted(recording.salt).values
        then = recording.setup.values if recording.setup else now
        return [] if now == then else [n for n in self._values if now.get(n) != then.get(n)]


def _is_groks(recording: Recording) -> bool:
    """Say whether xAI answered. A gateway may repeat Grok's name, but reports no cost in ticks."""
    is_direct = recording.setup is not None and SERVER not in recording.setup.values
    return is_direct or all(
        call.model.startswith("grok")
        and (call.usage.cost_ticks is not None or not (recording.setup or call.usage.input_tokens))
        for call in recording.calls
    )


def _named(names: list[str]) -> str:
    return " and ".join(f"the {name.replace('_', '-')}" for name in names)

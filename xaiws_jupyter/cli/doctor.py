"""`xaiws doctor`: tries each feature against the configured server, and reports what passed."""

import asyncio
import os
import platform
import re
import struct
import zlib
from collections.abc import Awaitable, Callable
from importlib import metadata
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from ..conversation.account import list_models
from ..conversation.session import Session
from ..credentials import origins
from ..credentials.routes import Route, choose_route, unlock
from ..errors import InputError, RequestFailed, SchemaMismatch, XaiwsError
from ..events import TICKS_PER_USD, Answer, Event, Notice
from ..policy.failures import Kind
from ..policy.models import MODELS
from ..prompt.secrets import Secrets
from ..settings import Grok

CAP_USD = 0.04
"""No request starts past this, which leaves a cent for the one under way."""
MAX_TOKENS = 200
MAX_SAID_CHARS = 300
_ENDS_ALL = Kind.BAD_KEY, Kind.NO_KEY, Kind.CREDITS, Kind.UNREACHABLE, Kind.CERTIFICATE
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[\w.+-]+@[\w-]+\.[\w.]+", re.I)


class _Differs(XaiwsError):
    """The server answered, but not as it should have."""


def run_doctor(*, agreed: bool) -> bool:
    """Ask for leave unless it is `agreed`, print the report, and say whether everything passed."""
    settings = Grok()
    settings.reread()
    if settings.mode == "replay":
        raise InputError("Replay mode never connects. Run this with XAIWS_MODE=live.")
    route = choose_route(settings)
    if not (agreed or _agrees(origins.origin(route.url), settings.model)):
        raise InputError("Nothing was sent. To go ahead without the question, add --yes.")
    return asyncio.run(_Examination(settings, route).run())


def _agrees(server: str, model: str) -> bool:
    try:
        reply = input(
            f"This sends six short requests to {model} at {server}, with none of your data.\n"
            "At xAI's prices they cost under five cents. Go ahead? [y/N] "
        )
    except EOFError:
        return False
    return reply.strip().lower() in ("y", "yes")


class _Examination:
    """The checks, each of which returns what it saw or raises."""

    def __init__(self, settings: Grok, route: Route) -> None:
        self._settings, self._route = settings, route
        self._requests: list[dict[str, Any]] = []
        self._responses: list[dict[str, Any]] = []
        self._notices: list[str] = []
        known, own_cap = MODELS.get(settings.model), settings.max_cost_usd
        self._session = Session(
            on_payload=self._requests.append,
            on_response=self._responses.append,
            system="Answer briefly.",
            effort="low" if known and "low" in known.efforts else None,
            max_tokens=MAX_TOKENS,
            max_cost_usd=CAP_USD if own_cap is None else min(own_cap, CAP_USD),
            max_tool_rounds=1,
            max_retries=0,
            loop_recovery_limit=0,
        )

    async def run(self) -> bool:
        """Print a line for each check as it ends."""
        checks: dict[str, Callable[[], Awaitable[str]]] = {
            "turn": self._turn,
            "follow-up": self._follow_up,
            "tool round": self._tool_round,
            "schema": self._schema,
            "image": self._image,
            "model list": self._model_list,
        }
        await unlock(self._route, self._settings)
        print(self._heading(), flush=True)
        passed, hopeless = 0, False
        async with self._session:
            for name, check in checks.items():
                self._notices.clear()
                try:
                    verdict, said = ("skip", "") if hopeless else ("pass", await check())
                except XaiwsError as error:
                    verdict, said = "FAIL", str(error).partition("\n")[0]
                    hopeless = isinstance(error, RequestFailed) and error.kind in _ENDS_ALL
                passed += verdict == "pass"
                said = self._safe(" ".join([said, *dict.fromkeys(self._notices)]))
                print(f"{verdict}  {name:<11} {said}".rstrip(), flush=True)
        print(f"\n{passed} of {len(checks)} passed. {self._cost()}")
        return passed == len(checks)

    def _heading(self) -> str:
        url = self._route.url
        elsewhere = "loopback" if origins.is_loopback(url) else "a host other than xAI"
        server = urlsplit(url).hostname if origins.is_xai(url) else elsewhere
        versions = (f"{name} {metadata.version(name)}" for name in ("xaiws-jupyter", "websockets"))
        return (
            f"\n{', '.join(versions)}, Python {platform.python_version()}, {platform.system()}\n"
            f"Server: {server} ({urlsplit(url).scheme}). "
            f"Model: {self._safe(self._settings.model)}. "
            f"Credential: {self._route.source or 'none'}.\n"
        )

    def _cost(self) -> str:
        usages = [each.get("usage") or {} for each in self._responses]
        ticks = sum(usage.get("cost_in_usd_ticks") or 0 for usage in usages)
        return f"Reported cost: ${ticks / TICKS_PER_USD:.4f}." if ticks else "No cost was reported."

    def _safe(self, said: str) -> str:
        """Without secrets, URLs, team ids, mail addresses, a private host or the home folder."""
        said = re.sub(r"\w+://\S*[^\s.,:)]", "[url]", Secrets().mask(said))
        if not origins.is_xai(self._route.url):
            host = re.escape(urlsplit(self._route.url).hostname or "")
            said = re.sub(rf"(?<!\w){host}(?!\w)", "[host]", said, flags=re.IGNORECASE)
        said = _ID.sub("[id]", said.replace(f"{Path.home()}{os.sep}", "~/"))
        return "".join(filter(str.isprintable, said))[:MAX_SAID_CHARS]

    async def _ask(self, prompt: str, **arguments: Any) -> Answer:
        def note(event: Event) -> None:
            # The last line of the report covers a server that gives no cost.
            if isinstance(event, Notice) and "spending cap" not in event.text:
                self._notices.append(event.text)

        answer = await self._session.ask(prompt, on_event=note, **arguments)
        if not answer.text.strip():
            raise _Differs("The response held no text.")
        return answer

    def _last_request_held(self, mark: str) -> bool:
        return mark in str(self._requests[-1]["input"])

    async def _turn(self) -> str:
        answer = await self._ask("What is 17 times 3?")
        return f"Answered by {answer.model}, with {answer.usage.output_tokens} output tokens."

    async def _follow_up(self) -> str:
        if not self._session.turns:
            raise _Differs("There is no turn to follow.")
        given = self._responses[-1].get("output") or ()
        await self._ask("Add 9 to that.")
        if not any(item.get("encrypted_content") for item in given):
            return "The history was accepted. The server had given no encrypted reasoning."
        if not self._last_request_held("encrypted_content"):
            raise _Differs("The server refused its own encrypted reasoning.")
        return "The history was accepted, with its encrypted reasoning."

    async def _tool_round(self) -> str:
        called = []

        def locker_number(floor: Literal["first", "N/A"] = "first") -> int:
            """Look up the number of the user's locker."""
            called.append(floor)
            return 4817

        self._session.reset()
        await self._ask("Call locker_number, then tell me the number.", tools=[locker_number])
        if not called:
            raise _Differs("The tool was accepted, but the model made no valid call of it.")
        return "The model called the tool, and its result was accepted."

    async def _schema(self) -> str:
        self._session.reset()
        try:
            await self._ask("Is 7 a prime number?", schema=bool)
        except SchemaMismatch:
            raise _Differs("The schema was accepted, but the answer does not fit it.") from None
        return "The answer fits `bool`."

    async def _image(self) -> str:
        self._session.reset()
        answer = await self._ask("Name the colour of $`it`.", values={"it": _red_square()})
        if not self._last_request_held("input_image"):
            raise _Differs("The server refused the image.")
        if not re.search(r"\bred\b", answer.text, re.IGNORECASE):
            raise _Differs("The image was accepted, but the model did not name its colour.")
        return "The model named its colour."

    async def _model_list(self) -> str:
        listing = await list_models(self._settings)
        names = [
            name for each in listing for name in (each.get("id"), *(each.get("aliases") or ()))
        ]
        listed = "is" if self._settings.model in names else "is not"
        return f"{len(listing)} listed. The model in use {listed} among them."


def _red_square(side: int = 32) -> bytes:
    """A PNG, made here because Pillow is optional."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress((b"\0" + b"\xff\0\0" * side) * side)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (header, pixels, b"IEND")))

"""A prompt with its references resolved: the user's message, and the digests that key it."""

from binascii import b2a_base64
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..digests import digest
from ..errors import InputError
from ..policy.items import Item
from . import code_answer
from .options import Options
from .secrets import HELD_A_SECRET, Secrets

if TYPE_CHECKING:
    from .values import Image, Rendered

MAX_PROMPT_CHARS = 4 * 2**20


class Value(NamedTuple):
    """Something from the kernel that goes with a prompt."""

    label: str
    parts: Sequence["str | Image"]
    digest: str
    note: str
    pixel_digest: str = ""
    """For a value with a figure or a PDF's page, the digest that its pixels give."""

    @classmethod
    def of(cls, label: str, rendered: "Rendered", secrets: Secrets | None = None) -> "Value":
        """Make a value, with its secrets masked before anything is digested or kept."""
        parts, note = (secrets or Secrets()).mask_parts(rendered.parts, rendered.note)
        note = note and f"{label[0].upper()}{label[1:]} {note}."
        try:
            return cls(label, tuple(parts), "", note).keyed_by(parts, parts)
        except UnicodeError:
            raise InputError(f"{label} holds broken Unicode. Re-encode it first.") from None

    def keyed_by(self, parts: Sequence["str | Image"], drawn: Sequence["str | Image"]) -> "Value":
        """Return the value with the digests of what `parts` show and of the pixels in `drawn`."""
        by_pixels = parts_digest(drawn)
        if not any(not isinstance(part, str) and part.shows for part in parts):
            return self._replace(digest=by_pixels, pixel_digest="")
        return self._replace(digest=parts_digest(parts, by_content=True), pixel_digest=by_pixels)


Resolver = Callable[[str], Iterable[str | Value]]
"""From a prompt to its text and the values of its references, in order."""


def resolver_for(namespace: Mapping[str, object]) -> Resolver:
    """Evaluates the references of a prompt that a person typed, each expression once."""

    @cache
    def value_of(expression: str) -> Value:
        from .references import Reference, evaluate, render_reference

        rendered = render_reference(Reference(expression), partial(evaluate, namespace=namespace))
        return Value.of(f"`{expression}`", rendered)

    return partial(_resolve_all, value_of)


def _resolve_all(value_of: Callable[[str], str | Value], prompt: str) -> list[str | Value]:
    from .references import split_references

    pieces = split_references(prompt)
    return [piece if isinstance(piece, str) else value_of(piece.expression) for piece in pieces]


class Sent(Struct, frozen=True, omit_defaults=True):
    """One digest for each thing that shaped a call, so that a miss can say which changed."""

    prompt: str
    history: str
    values: tuple[str, ...] = ()
    options: dict[str, str] = {}

    @property
    def key(self) -> str:
        return digest(self.prompt, self.history, self.values, self.options)

    @property
    def pin(self) -> str:
        """The key without what `--pin` overlooks."""
        return digest(self.prompt, self.options)


class Question(Struct, frozen=True):
    """A prompt with its options and the values of its references."""

    prompt: str
    options: Options
    parts: Sequence["str | Image"]
    values: Sequence[Value]
    advice: Sequence[str] = ()
    """For the user, and no part of what is sent or keyed."""
    masked: bool = False
    """Whether the prompt's own text held a secret."""

    @property
    def item(self) -> Item:
        parts = [*self.parts, code_answer.REQUEST] if self.options.code else self.parts
        return Item({"role": "user", "content": content_of(parts)})

    @property
    def notes(self) -> list[str]:
        of_values = dict.fromkeys(value.note for value in self.values if value.note)
        of_prompt = [f"The prompt {HELD_A_SECRET}."] * self.masked
        return [*self.options.notes, *of_prompt, *of_values, *self.advice]

    @property
    def by_pixels(self) -> "Question | None":
        """The question with its figures keyed by their pixels, as in 0.2.0, if that differs."""
        if not any(value.pixel_digest for value in self.values):
            return None
        values = [each._replace(digest=each.pixel_digest or each.digest) for each in self.values]
        return replace(self, values=values)

    def sent(self, salt: str, history: str) -> Sent:
        return Sent(
            digest(salt, self.prompt),
            digest(salt, history),
            tuple(digest(salt, value.digest) for value in self.values),
            {name: digest(salt, each) for name, each in self.options.written.items()},
        )


def make_question(
    prompt: str,
    options: Options,
    resolve: Resolver | None = None,
    context: Sequence[Value] = (),
) -> Question:
    """Check a prompt, and fill in its references.

    `context` goes before the prompt. Without `resolve`, references stay as text.
    """
    check_prompt(prompt)
    # The wire takes no subclass, such as NumPy's, and no lone surrogate.
    prompt = str.__str__(prompt).encode(errors="backslashreplace").decode()
    values, masked = list(context), False
    parts = [part for value in context for part in (*value.parts, "\n\n")]
    for piece in resolve(prompt) if resolve and "$`" in prompt else [prompt]:
        if isinstance(piece, str):
            parts.append(options.mask(piece))
            masked |= parts[-1] != piece
        else:
            values.append(piece)
            inline = all(isinstance(part, str) and "\n" not in part for part in piece.parts)
            opening = f"\n<value of={piece.label}>\n"
            parts += piece.parts if inline else (opening, *piece.parts, "\n</value>\n")
    if sum(len(part) for part in parts if isinstance(part, str)) > MAX_PROMPT_CHARS:
        raise InputError("With its references, the prompt is over 4 MiB of text. Send less.")
    if all(isinstance(part, str) and not part.strip() for part in parts):
        raise InputError("The prompt is blank once its references are filled in. Add a question.")
    return Question(prompt, options, parts, values, masked=masked)


def check_prompt(prompt: object) -> None:
    """Raise unless the prompt is text that can be sent."""
    if not isinstance(prompt, str):
        raise InputError(f"A prompt must be text, not {type(prompt).__name__}. Pass a str.")
    if len(prompt) > MAX_PROMPT_CHARS:
        raise InputError("The prompt is over 4 MiB of text. Send less.")
    if not prompt.strip():
        raise InputError("The prompt is blank. Write a question.")


def with_placeholders(prompt: str) -> str:
    """A saved prompt whose references are named but not evaluated."""
    pieces = _resolve_all(lambda name: f"[the value of `{name}`, not sent]", prompt)
    return "".join(map(str, pieces))


def parts_digest(parts: Sequence["str | Image"], *, by_content: bool = False) -> str:
    """Digest text and images. With `by_content`, an image counts as what it shows, if known."""

    def name(image: "Image") -> list[str]:
        return [(by_content and image.shows) or sha256(image.data).hexdigest()]

    return digest([part if isinstance(part, str) else name(part) for part in parts])


def content_of(parts: Sequence["str | Image"]) -> str | list[dict[str, Any]]:
    """The wire form of a message or tool result: plain text, unless there is an image."""
    content: list[dict[str, Any]] = []
    run: list[str] = []
    for part in parts:
        if isinstance(part, str):
            run.append(part)
            continue
        url = f"data:{part.mime};base64,{b2a_base64(part.data, newline=False).decode()}"
        content += [*_text_part(run), {"type": "input_image", "image_url": url}]
        run = []
    return content + _text_part(run) if content else "".join(run)


def _text_part(run: list[str]) -> list[dict[str, Any]]:
    text = "".join(run)
    return [{"type": "input_text", "text": text}] if text.strip() else []

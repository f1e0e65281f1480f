"""What a model is sent and what it answers, in types of our own, so that no library's format is ever stored."""

from typing import Any, ClassVar, NamedTuple

import msgspec

from patchtrail_contracts.base import Value, Versioned
from patchtrail_contracts.events import Usage
from patchtrail_contracts.providers import COMPATIBLE

CHARACTERS_PER_TOKEN = 4
NO_PICTURES = "The issue's pictures cannot be shown to you. Do not guess at what they hold."


class ToolSchema(Value):
    name: str
    description: str | None
    parameters: dict[str, Any]


class StagePrompt(NamedTuple):
    """A prompt in the order that lets a provider's cache serve all but its tail."""

    #: The same on every call of a run.
    prefix: str
    #: What the run knows. A later stage's blocks begin with an earlier stage's, byte for byte.
    known: tuple[str, ...]
    #: What only this stage is told.
    own: str


class Text(Value, tag="text", omit_defaults=True):
    text: str
    #: These two are the provider's own, in every kind of part, and go back to it as they came.
    id: str | None = None
    details: dict[str, Any] | None = None


class Reasoning(Value, tag="reasoning", omit_defaults=True):
    text: str
    id: str | None = None
    details: dict[str, Any] | None = None
    signature: str | None = None


class ToolCall(Value, tag="tool_call", omit_defaults=True):
    call_id: str
    name: str
    #: As the model wrote them, so they need not be JSON.
    arguments: str
    id: str | None = None
    details: dict[str, Any] | None = None


class Reply(Versioned, tag="reply"):
    VERSION: ClassVar[int] = 2

    parts: tuple[Text | Reasoning | ToolCall, ...]
    usage: Usage
    #: The library's name for whoever wrote it. Reasoning is sent back only to the same one.
    provider: str | None = None
    model: str | None = None
    #: Fields of a chat completion's message that go back as they came.
    replayed: dict[str, Any] = {}
    #: The reply stopped at the output limit.
    cut: bool = False
    #: The server refused the request as too long for the model.
    too_long: bool = False
    #: The conversation has nearly filled the model's context.
    nearly_full: bool = False
    #: The model takes no pictures, so it was asked again without them.
    refused_pictures: bool = False

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if isinstance(part, Text))

    @classmethod
    def upcast(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 1 held the assistant's message of a chat completion."""
        message = fields["message"]
        parts: list[dict[str, Any]] = [
            {"type": "reasoning", "text": message[name], "id": name}
            for name in ("reasoning", "reasoning_content")
            if isinstance(message.get(name), str)
        ]
        if message.get("content"):
            parts.append({"type": "text", "text": str(message["content"])})
        for call, sent in zip(fields["calls"], message.get("tool_calls", []), strict=True):
            details = {"extra_content": sent["extra_content"]} if "extra_content" in sent else None
            named = {"call_id": call["id"], "name": call["name"], "arguments": call["arguments"]}
            parts.append({"type": "tool_call", **named, "details": details})
        replayed = {name: message[name] for name in message.keys() & {"reasoning_details"}}
        kept = {"usage": fields["usage"], "too_long": fields["too_long"]}
        return {"parts": parts, "provider": COMPATIBLE, "replayed": replayed, **kept}


class ToolResult(Value, tag="tool_result"):
    call_id: str
    name: str
    text: str


class UserText(Value, tag="user"):
    text: str


Message = Reply | ToolResult | UserText


class Image(NamedTuple):
    media_type: str
    content: bytes


class ModelRequest(NamedTuple):
    prompt: StagePrompt
    tools: tuple[ToolSchema, ...]
    history: tuple[Message, ...] = ()
    #: They follow the first block of what the run knows, which is the issue.
    images: tuple[Image, ...] = ()

    @property
    def size(self) -> int:
        """In characters, without the pictures."""
        return size_of((self.prompt, self.tools, self.history))

    def without_pictures(self) -> "ModelRequest":
        return self._replace(images=(), prompt=self.prompt._replace(own=f"{NO_PICTURES}\n\n{self.prompt.own}"))


def size_of(part: object) -> int:
    """About how many characters a model reads or writes for a part of a request."""
    match part:
        case str():
            return len(" ".join(part.split()))
        case Text() | Reasoning() | ToolResult() | UserText():
            return size_of(part.text)
        case ToolCall():
            return size_of((part.name, part.arguments))
        case Reply():
            return size_of(part.parts)
        case tuple():
            return sum(map(size_of, part))
    return len(msgspec.json.encode(part))

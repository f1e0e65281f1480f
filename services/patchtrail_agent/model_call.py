"""One model call of a run: within its limits, recorded, and paid for once."""

import asyncio
import importlib
from typing import NoReturn

import msgspec

from patchtrail_agent import messages as typed
from patchtrail_agent.providers.prices import priced
from patchtrail_agent.providers.replies import CHARACTERS_PER_TOKEN, Message, Reply, read_reply
from patchtrail_contracts.artifacts import Prompt
from patchtrail_contracts.base import Ref
from patchtrail_contracts.events import Usage
from patchtrail_contracts.failure import KEY_LOST, FailureClass, activity
from patchtrail_contracts.settings import ModelChoice
from patchtrail_runtime.job import Job, Paused, StageFailure

# No tokenizer packs text this tightly, so a lower count means that the server dropped part of the prompt.
MOST_CHARACTERS_PER_TOKEN = 7
SMALLEST_CONTEXT = 1000


def _chat_message(message: typed.Message) -> Message:
    if isinstance(message, typed.UserText):
        return {"role": "user", "content": message.text}
    if isinstance(message, typed.ToolResult):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    calls = [
        {"id": call.call_id, "function": {"name": call.name, "arguments": call.arguments}, **(call.details or {})}
        for call in message.calls
    ]
    reasoning = {part.id: part.text for part in message.parts if isinstance(part, typed.Reasoning)}
    sent = {"content": message.text, "tool_calls": calls, **reasoning}
    return read_reply(msgspec.json.encode({"choices": [{"message": sent}]}), 0, 0).message


async def call_model(job: Job, turn: int, request: typed.ModelRequest) -> typed.Reply:
    prefix, known, own = request.prompt
    messages = [{"role": "system", "content": prefix}, {"role": "user", "content": "\n\n".join([*known, own])}]
    messages += map(_chat_message, request.history)
    schemas = [{name: value for name, value in msgspec.to_builtins(tool).items() if value} for tool in request.tools]
    reply = await _complete(job, turn, messages, [{"type": "function", "function": schema} for schema in schemas])
    return msgspec.convert(typed.Reply.upcast(1, msgspec.to_builtins(reply)), typed.Reply)


async def _complete(job: Job, turn: int, messages: list[Message], tools: list[Message]) -> Reply:
    model = job.run.started.model
    if model is None:
        raise StageFailure("The run has no model; set PATCHTRAIL_MODEL.", FailureClass.ENVIRONMENT, stop_reason="error")
    name = model.name_for(job.request.stage.service)
    request: dict[str, object] = {"model": name, "messages": messages, "tools": tools}
    size = _size(request)

    async def ask() -> Reply:
        _check_limits(job, size)
        # Importing openai takes most of a second, which only a process that calls a model should pay.
        await asyncio.to_thread(importlib.import_module, "patchtrail_agent.providers.chat_completions")
        from patchtrail_agent.providers.chat_completions import PromptTooLong, complete

        try:
            body = await complete(model.base_url, _key(job, model), request, _headers(job, turn))
        except PromptTooLong:
            return Reply({}, (), Usage(), too_long=True)
        reply = read_reply(body, size, turn)
        return reply.replace(usage=await asyncio.to_thread(priced, reply.usage, name, model.prices.get(name)))

    def prompt() -> Ref[Prompt]:
        kept = [job.ledger.keep_bytes(msgspec.json.encode(part)) for part in (tools, *messages)]
        return job.ledger.keep(Prompt(name, kept[0], tuple(kept[1:])))

    reply = await job.step(f"model-{turn}", "model", ask, Reply, usage=lambda reply: reply.usage, prompt=prompt)
    counted = reply.usage.input_tokens
    # A server need not count the reasoning that it asks to have sent back.
    surely_sent = _size([tools, *(message for message in messages if message["role"] != "assistant")])
    if SMALLEST_CONTEXT < counted < surely_sent / MOST_CHARACTERS_PER_TOKEN and not reply.usage.cached_tokens:
        raise StageFailure(
            f"The model server cut the prompt: it read {counted} tokens of about {size // CHARACTERS_PER_TOKEN}. "
            "Raise its context length.",
            FailureClass.ENVIRONMENT,
            stop_reason="error",
        )
    return reply


def _size(part: object) -> int:
    return len(" ".join(msgspec.json.encode(part).decode().split()))


def _check_limits(job: Job, prompt_size: int) -> None:
    settings, used = job.run.settings, job.latest.usage
    if used.input_tokens + used.output_tokens + prompt_size // CHARACTERS_PER_TOKEN > settings.max_tokens:
        _spent(f"The next model call would pass the cap of {settings.max_tokens} tokens (max_tokens).")
    if settings.budget_usd is not None and used.cost_usd >= settings.budget_usd:
        ran_out = f"The ${settings.budget_usd:g} budget ran out while {activity(job.request.stage)}."
        guess = " The model's price is unknown, so a high one was assumed; set PATCHTRAIL_PRICE."
        _spent(f"{ran_out}{guess if used.unpriced_calls else ''}")


def _spent(reason: str) -> NoReturn:
    raise StageFailure(reason, FailureClass.PERMISSION, stop_reason="max_iterations")


def _key(job: Job, model: ModelChoice) -> str | None:
    key = job.resources.keys.key_for(job.run.id, model.base_url)
    if model.needs_key and not key:
        raise Paused(KEY_LOST)
    return key


def _headers(job: Job, turn: int) -> dict[str, str]:
    """Say where in the run a request comes from, for a proxy's logs and for scripted servers."""
    place = {"Run": job.run.id, "Stage": job.request.stage, "Node": job.request.node or "-"}
    place |= {"Attempt": str(job.run.attempt), "Turn": str(turn)}
    return {f"X-Patchtrail-{name}": str(value) for name, value in place.items()}

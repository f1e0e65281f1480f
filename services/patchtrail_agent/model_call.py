"""One model call of a run: within its limits, recorded, and paid for once."""

import asyncio
import secrets
from contextlib import suppress
from typing import Any, NoReturn

import msgspec

from patchtrail_agent.local_models import was_prompt_cut, with_written_calls
from patchtrail_agent.messages import CHARACTERS_PER_TOKEN, ModelRequest, Reply
from patchtrail_agent.providers import port, recorded
from patchtrail_agent.providers.call import Call, ModelError
from patchtrail_contracts.artifacts import Prompt
from patchtrail_contracts.base import Blob, Packed, Ref, pack, unpack
from patchtrail_contracts.errors import Unavailable
from patchtrail_contracts.events import CallProgressed, Event, PicturesRefused, Usage
from patchtrail_contracts.failure import KEY_LOST, FailureClass, activity
from patchtrail_contracts.providers import COMPATIBLE, PROVIDERS
from patchtrail_contracts.settings import ModelChoice
from patchtrail_ledger.client import Entry
from patchtrail_ledger.daily_budget import spent_budget
from patchtrail_runtime.job import Job, Paused, StageFailure

#: How often a call that is under way says what it is doing.
PROGRESS_S = 3.0


async def call_model(job: Job, turn: int, request: ModelRequest) -> Reply:
    model = job.run.started.model
    if model is None:
        _fail("The run has no model; set PATCHTRAIL_MODEL.")
    name = model.name_for(job.request.stage.service)

    async def ask() -> Packed:
        _check_limits(job, request.size)
        if budget := await spent_budget(job.ledger):
            spent = f"The daily budget of ${budget:g} for all runs is spent."
            raise Paused(f"{spent} Resume after midnight UTC, or once the operator has raised it.")
        lost: list[Usage] = []
        call = _call(job, model, name, turn)._replace(on_loss=lost.append)
        try:
            reply = await (recorded.complete(call, request) if model.recorded else _watched(job, call, request))
            reply = _from_own_server(call, request, reply, turn) if call.endpoint.api == COMPATIBLE else reply
        except ModelError as error:
            _fail(f"{error} It said: {error.said}" if error.said else str(error))
        finally:
            if lost:
                await _record_loss(job, sum(lost, Usage()))
        if reply.refused_pictures:
            await _append(job, PicturesRefused(name), f"pictures-refused/{name}")
        return pack(reply)

    def prompt() -> Ref[Prompt]:
        pictures = [Blob.of(image.content) for image in request.images]
        blocks = [request.prompt.prefix, *request.prompt.known, *pictures, request.prompt.own]
        kept = [job.ledger.keep_bytes(msgspec.json.encode(part)) for part in (request.tools, *blocks, *request.history)]
        return job.ledger.keep(Prompt(name, kept[0], tuple(kept[1:])))

    stored: Any = await job.step(
        f"model-{turn}", "model", ask, object, usage=lambda one: _read(one).usage, prompt=prompt
    )
    return _read(stored)


def _read(stored: Any) -> Reply:
    """The first release stored a reply bare, with no type or version."""
    if isinstance(stored, dict):
        version, fields = (stored["version"], stored["data"]) if "version" in stored else (1, stored)
        stored = Packed(Reply.__name__, version, msgspec.Raw(msgspec.json.encode(fields)))
    reply = unpack(stored)
    assert isinstance(reply, Reply)
    return reply


def _call(job: Job, model: ModelChoice, name: str, turn: int) -> Call:
    endpoint = model.endpoint(name)
    credential = job.resources.keys.key_for(job.run.id, endpoint.server.url)
    if endpoint.server.needs_key and not credential:
        raise Paused(f"{KEY_LOST} Can you resume with {' or '.join(PROVIDERS[endpoint.provider].key_variables)} set?")
    # Not the run's id, so that a retry or a fork finds its parent's cache.
    cache_key = f"patchtrail-{job.run.started.snapshot.tree[:12]}-{job.run.started.issue.artifact[:12]}"
    price = model.prices.get(name)
    return Call(endpoint, credential, cache_key, _headers(job, turn), model.effort, model.output_limit, price)


async def _watched(job: Job, call: Call, request: ModelRequest) -> Reply:
    """Tells the run's followers what the model is doing, unless it answers at once."""
    latest = told = None

    def note(progress: CallProgressed) -> None:
        nonlocal latest
        latest = progress

    work = asyncio.create_task(port.complete(call._replace(on_progress=note), request))
    try:
        while not (await asyncio.wait([work], timeout=PROGRESS_S))[0]:
            if latest is not None and latest is not told:
                told = latest
                with suppress(Unavailable):  # The reply is worth more than word of it.
                    await _append(job, told, f"progress/{secrets.token_hex(8)}")
        return work.result()
    finally:
        work.cancel()


async def _append(job: Job, event: Event, key: str) -> None:
    await job.append(Entry(event, key, cause=job.record.seq))


async def _record_loss(job: Job, used: Usage) -> None:
    """Replies that could not be used are paid for all the same, each time that the call is made."""

    async def lost() -> Usage:
        return used

    await job.step(f"lost-replies-{secrets.token_hex(4)}", "effect", lost, Usage, usage=lambda usage: usage)


def _from_own_server(call: Call, request: ModelRequest, reply: Reply, turn: int) -> Reply:
    if not reply.too_long and was_prompt_cut(request, reply):
        call.on_loss(reply.usage)
        _fail(
            f"The model server cut the prompt: it read {reply.usage.input_tokens} tokens of about "
            f"{request.size // CHARACTERS_PER_TOKEN}. Give it a context of 32768 tokens or more: start Ollama with "
            "OLLAMA_CONTEXT_LENGTH=32768, or llama.cpp with --ctx-size 32768."
        )
    return with_written_calls(request, reply, turn)


def _fail(reason: str) -> NoReturn:
    raise StageFailure(reason, FailureClass.ENVIRONMENT, stop_reason="error")


def _check_limits(job: Job, prompt_size: int) -> None:
    settings, used = job.run.settings, job.latest.usage
    # Every turn reads the whole conversation from the cache, which would reach the cap at a tenth of the cost.
    tokens = used.input_tokens - used.cached_tokens + used.output_tokens
    if tokens + prompt_size // CHARACTERS_PER_TOKEN > settings.max_tokens:
        _spent(f"The next model call would pass the cap of {settings.max_tokens} tokens (max_tokens).")
    if settings.budget_usd is not None and used.cost_usd >= settings.budget_usd:
        ran_out = f"The ${settings.budget_usd:g} budget ran out while {activity(job.request.stage)}."
        guess = " The model's price is unknown, so a high one was assumed; set PATCHTRAIL_PRICE."
        _spent(f"{ran_out}{guess if used.unpriced_calls else ''}")


def _spent(reason: str) -> NoReturn:
    raise StageFailure(reason, FailureClass.PERMISSION, stop_reason="max_iterations")


def _headers(job: Job, turn: int) -> dict[str, str]:
    """Say where in the run a request comes from, for a proxy's logs and for scripted servers."""
    place = {"Run": job.run.id, "Stage": job.request.stage, "Node": job.request.node or "-"}
    place |= {"Attempt": str(job.run.attempt), "Turn": str(turn)}
    return {f"X-Patchtrail-{name}": str(value) for name, value in place.items()}

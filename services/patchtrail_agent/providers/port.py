"""The model port: a typed request goes in and a typed reply comes out, whoever serves the model."""

import asyncio
import importlib
import itertools
import random
import threading
from collections.abc import Iterator
from contextlib import suppress

from patchtrail_agent.messages import ModelRequest, Reply
from patchtrail_agent.providers.call import IMPORTING, Call, Fault, ModelError
from patchtrail_contracts.events import CallProgressed, Usage
from patchtrail_contracts.providers import COMPATIBLE
from patchtrail_contracts.settings import ModelChoice

#: Pauses between tries after a server error or a lost connection.
BACKOFF_S = (0.5, 1, 2, 4, 8)
#: A rate limit or an overload is sat out for this long in all, in pauses that double up to the longest.
BUSY_S = 600.0
FIRST_PAUSE_S = 1.0
LONGEST_PAUSE_S = 60.0


async def complete(call: Call, request: ModelRequest) -> Reply:
    """Ask until there is a reply, or until waiting can no longer help. Raises ModelError."""
    pauses = {Fault.BROKEN: iter(BACKOFF_S), Fault.BUSY: _doubling()}
    waited, has_pictures = 0.0, bool(request.images)
    for tries in itertools.count(1):
        try:
            reply = await complete_once(call, request)
            return reply.replace(refused_pictures=reply.refused_pictures or (has_pictures and not request.images))
        except ModelError as error:
            if error.fault is Fault.TOO_LONG:
                return Reply((), Usage(), too_long=True)
            if error.fault is Fault.NO_PICTURES:
                request = request.without_pictures()
                continue
            pause = next(pauses.get(error.fault, iter(())), None)
            if pause is not None:
                pause = error.retry_after or pause
            if pause is None or waited + pause > BUSY_S:
                tried = f" It was tried {tries} times." if tries > 1 else ""
                raise ModelError(error.fault, f"{error}{tried}", error.said) from None
            waited += pause
            call.on_progress(CallProgressed("retrying", status=error.status, pause_s=round(pause, 1)))
            await asyncio.sleep(pause)
    raise AssertionError("unreachable")


async def complete_once(call: Call, request: ModelRequest) -> Reply:
    # The library takes over a second to import, which only a process that calls a model should pay.
    await asyncio.to_thread(_import_library, call.endpoint.api)
    from patchtrail_agent.providers.streaming import stream_reply

    return await stream_reply(call, request)


def load_ahead(model: ModelChoice) -> None:
    """Import what the model's calls will need, while the run waits for git and its first tests."""

    def load() -> None:
        with suppress(Exception):  # The call that needs it reports what is wrong.
            for name in model.names:
                _import_library(model.endpoint(name).api)

    if not model.recorded:
        threading.Thread(target=load, daemon=True).start()


def _import_library(api: str) -> None:
    with IMPORTING:
        importlib.import_module("patchtrail_agent.providers.streaming")
        importlib.import_module(f"pydantic_ai.models.{'openai' if api in (COMPATIBLE, 'azure') else api}")


def _doubling() -> Iterator[float]:
    """A little random, so that runs which were refused together do not come back together."""
    pause = FIRST_PAUSE_S
    while True:
        yield pause * random.uniform(0.75, 1)
        pause = min(2 * pause, LONGEST_PAUSE_S)

"""`doctor`'s check of each model: its server, its key, its name, and tool calls. It asks as a run would."""

import asyncio
import difflib
import os

import msgspec

from patchtrail.cli.doctor.server_probe import ServerProbe
from patchtrail_agent.local_models import has_unread_call, with_written_calls
from patchtrail_agent.messages import ModelRequest, StagePrompt, ToolSchema
from patchtrail_agent.providers.call import TOOL_CALLS_CURE, Call, Fault, ModelError
from patchtrail_agent.providers.port import complete_once
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.providers import COMPATIBLE, Credential
from patchtrail_contracts.settings import ModelChoice
from patchtrail_gateway.model_settings import keys_in, model_in, no_model

ANSWER_SECONDS = 30
_REQUEST = ModelRequest(
    StagePrompt("You check a connection.", (), "Call the tool `ready`."),
    (ToolSchema("ready", "Say that you are ready.", {"type": "object", "properties": {}}),),
)
_HEADERS = {"X-Patchtrail-Stage": "doctor"}


class _Model(msgspec.Struct):
    id: str


class _Listing(msgspec.Struct):
    data: list[_Model]


def model() -> str:
    choice = model_in(os.environ)
    if choice is None:
        raise BadInput(f"{no_model(os.environ)} Until then `demo` works, but `fix` does not.")
    variables = {name: f"PATCHTRAIL_MODEL_{service.upper()}" for service, name in choice.by_service.items()}
    variables[choice.name] = "PATCHTRAIL_MODEL"

    async def try_all() -> list[str]:
        return await asyncio.gather(*(_try_model(choice, name, variable) for name, variable in variables.items()))

    return "; ".join(asyncio.run(try_all()))


async def _try_model(choice: ModelChoice, name: str, variable: str) -> str:
    endpoint = choice.endpoint(name)
    credential = keys_in(os.environ, choice).get(endpoint.server.url, Credential())
    call = Call(
        endpoint, credential, "patchtrail-doctor", _HEADERS, choice.effort, choice.output_limit, choice.prices.get(name)
    )
    found = f"{name} at {endpoint.server.url}"
    try:
        reply = with_written_calls(_REQUEST, await asyncio.wait_for(complete_once(call, _REQUEST), ANSWER_SECONDS), 1)
    except TimeoutError:
        return f"{found} gave no answer, perhaps because it is still loading"
    except ModelError as error:
        if error.fault is Fault.BUSY:
            return f"{found} could not be tried (HTTP {error.status})"
        cures = {Fault.NO_TOOLS: f" Or set {variable} to another model."}
        if error.fault is Fault.NO_MODEL:
            cures[error.fault] = f" Correct {variable}{_nearest(call)}."
        raise BadInput(f"{error}{cures.get(error.fault, '')}") from None
    if has_unread_call(reply):
        raise BadInput(f"{found} writes its tool calls as text; {TOOL_CALLS_CURE}.")
    found += " calls tools" if reply.calls else " answers, but did not call the tool that it was asked to"
    price = variable.replace("MODEL", "PRICE")
    return f"{found} (its price is unknown; set {price})" if reply.usage.unpriced_calls else found


def _nearest(call: Call) -> str:
    """Some servers list no models, and some answer to names that they do not list, so this is only a suggestion."""
    if call.endpoint.api != COMPATIBLE:
        return ""
    server = ServerProbe(call.endpoint.server.url, call.credential.key, "OPENAI_BASE_URL", "OPENAI_API_KEY")
    try:
        listed = [one.id for one in msgspec.json.decode(server.request("/models")[1], type=_Listing).data]
    except (msgspec.DecodeError, BadInput):
        return ""
    return "".join(f"; the nearest is `{one}`" for one in difflib.get_close_matches(call.endpoint.name, listed, 1, 0))

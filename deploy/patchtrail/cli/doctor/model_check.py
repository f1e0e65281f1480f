"""`doctor`'s check of the model: the server, the key, each model's name, and tool calls."""

import difflib
import os

import msgspec

from patchtrail.cli.doctor.server_probe import NoAnswer, ServerProbe
from patchtrail_contracts.errors import BadInput
from patchtrail_gateway.settings import key_in, model_in

_TOOL = {"name": "ready", "description": "Say that you are ready.", "parameters": {"type": "object", "properties": {}}}
_REQUEST = {
    "messages": [{"role": "user", "content": "Call the tool `ready`."}],
    "tools": [{"type": "function", "function": _TOOL}],
}


class _Model(msgspec.Struct):
    id: str


class _Listing(msgspec.Struct):
    data: list[_Model]


def model() -> str:
    choice = model_in(os.environ)
    if choice is None:
        raise BadInput(
            "No model is set, so `demo` works but `fix` does not; set PATCHTRAIL_MODEL, "
            "with OPENAI_BASE_URL and OPENAI_API_KEY as your server needs them."
        )
    server = ServerProbe(choice.base_url, key_in(os.environ), "OPENAI_BASE_URL", "OPENAI_API_KEY")
    listed = _list_models(server)
    variables = {name: f"PATCHTRAIL_MODEL_{service.upper()}" for service, name in choice.by_service.items()}
    variables[choice.name] = "PATCHTRAIL_MODEL"
    found = [f"{name} {_try_model(server, name, variable, listed)}" for name, variable in variables.items()]
    return f"{'; '.join(found)} at {server}"


def _list_models(server: ServerProbe) -> list[str]:
    """Some servers list no models, and some answer to names that they do not list, so this only feeds a suggestion."""
    try:
        return [one.id for one in msgspec.json.decode(server.request("/models")[1], type=_Listing).data]
    except msgspec.DecodeError:
        return []


def _try_model(server: ServerProbe, name: str, variable: str, listed: list[str]) -> str:
    try:
        status, text = server.request("/chat/completions", {"model": name, **_REQUEST})
    except NoAnswer:
        return "gave no answer, perhaps because it is still loading,"
    said, rejected = text.lower(), status in (400, 404, 422, 500)
    if status == 200 and '"choices"' in text:
        return "calls tools" if '"ready"' in text else "answers, but did not call the tool that it was asked to,"
    if status == 402 or (status == 429 and "insufficient_quota" in said):
        raise BadInput(f"The account at {server} has no credit left; add some, or set another OPENAI_API_KEY.")
    if rejected and "tool" in said:
        raise BadInput(
            f"{name} at {server} refuses tool calls; switch them on in the server (vLLM: --enable-auto-tool-choice, "
            f"llama.cpp: --jinja), or set {variable} to a model that has them."
        )
    if rejected and name not in listed and "model" in said:
        nearest = difflib.get_close_matches(name, listed, n=1, cutoff=0)
        cure = f", such as `{nearest[0]}`" if nearest else ""
        raise BadInput(f"{server} has no model `{name}`; set {variable} to one that it has{cure}.")
    if status in (200, 404, 405, 501):
        raise BadInput(
            f"{server} completes no chats (HTTP {status}); correct OPENAI_BASE_URL, which most often ends in /v1."
        )
    return f"could not be tried (HTTP {status})"

"""What `doctor` checks. Each check describes what it found, or raises BadInput with the cure."""

import asyncio
import os
import shutil
import urllib.error
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit

from patchtrail.home import home_folder
from patchtrail.servers import programs
from patchtrail.servers.postgres import wanted_program
from patchtrail.stack.client import running
from patchtrail.stack.files import StackFiles
from patchtrail_contracts.errors import BadInput
from patchtrail_gateway.settings import key_in, model_in

ANSWER_SECONDS = 10


def needed_checks() -> dict[str, Callable[[], str]]:
    """A remote gateway has its own servers, sandbox and model."""
    if os.environ.get("PATCHTRAIL_URL"):
        return {"git": git, "gateway": gateway}
    return {"git": git, "home": home, "postgres": postgres, "nats": nats, "sandbox": sandbox, "model": model}


def git() -> str:
    program = shutil.which("git")
    if program is None or not programs.version(Path(program)):
        raise BadInput("There is no working git on PATH; install it with your system's package manager.")
    return _describe(Path(program))


def home() -> str:
    connection = running()
    stack = f"runs at {connection.url}" if connection else "starts when a command needs it"
    return f"{home_folder()}; the local stack {stack}"


def postgres() -> str:
    return _describe(programs.postgres(*wanted_program(StackFiles(home_folder()).postgres)))


def nats() -> str:
    return _describe(programs.nats_server())


def sandbox() -> str:
    from patchtrail_sandbox.backends import choose

    return asyncio.run(choose(programs.bubblewrap())).name


def model() -> str:
    choice = model_in(os.environ)
    if choice is None:
        raise BadInput(
            "No model is set, so `demo` works but `fix` does not; set PATCHTRAIL_MODEL, "
            "with OPENAI_BASE_URL and OPENAI_API_KEY as your server needs them."
        )
    status = _status(choice.base_url, "/models", key_in(os.environ), variables=("OPENAI_BASE_URL", "OPENAI_API_KEY"))
    # Some servers complete chats without listing their models.
    doubt = "" if status == 200 else f", but lists no models (HTTP {status}); most addresses end in /v1"
    return f"{choice.name}; {_shown(choice.base_url)} answers{doubt}"


def gateway() -> str:
    url, token = os.environ["PATCHTRAIL_URL"].strip(), os.environ.get("PATCHTRAIL_TOKEN", "").strip()
    status = _status(url, "/v1/runs", token, variables=("PATCHTRAIL_URL", "PATCHTRAIL_TOKEN"))
    if status != 200:
        raise BadInput(f"{_shown(url)} does not answer as a gateway does (HTTP {status}); check PATCHTRAIL_URL.")
    return f"{_shown(url)} accepts the token"


def _status(base: str, path: str, secret: str | None, variables: tuple[str, str]) -> int:
    """Neither the server's words nor a library's are repeated, since either may quote the secret."""
    url_variable, secret_variable = variables
    try:
        parts = urlsplit(base)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.username:
            raise ValueError
    except ValueError:
        raise BadInput(f"{url_variable} is not a plain address; write it as http(s)://HOST[:PORT][/PATH].") from None
    request = urllib.request.Request(base.rstrip("/") + path, headers={"User-Agent": "patchtrail"})
    if secret:
        if not (secret.isascii() and secret.isprintable()):
            raise BadInput(f"{secret_variable} holds a line break or another stray character; set it again.")
        request.add_unredirected_header("Authorization", f"Bearer {secret}")
    try:
        with urllib.request.urlopen(request, timeout=ANSWER_SECONDS) as response:
            status: int = response.status
    except urllib.error.HTTPError as error:
        status = error.code
    except (OSError, HTTPException, ValueError) as error:
        reason = getattr(error, "reason", error)
        cause = getattr(reason, "strerror", None) or type(reason).__name__
        raise BadInput(f"{_shown(base)} does not answer ({cause}); start it, or correct {url_variable}.") from None
    if status in (401, 403):
        raise BadInput(f"{_shown(base)} refuses access (HTTP {status}); set {secret_variable} to one that it accepts.")
    if status >= 500 and status != 501:
        raise BadInput(f"{_shown(base)} is failing (HTTP {status}); try again later, or correct {url_variable}.")
    return status


def _shown(url: str) -> str:
    return urlsplit(url)._replace(query="", fragment="").geturl()


def _describe(program: Path) -> str:
    return f"{'.'.join(map(str, programs.version(program)))} at {program}"

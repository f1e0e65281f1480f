"""What `doctor` checks. Each check describes what it found, or raises BadInput that says how to fix it."""

import asyncio
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from patchtrail.cli.connection import RemoteGateway, remote_gateway
from patchtrail.cli.doctor.model_check import model
from patchtrail.cli.doctor.server_probe import ServerProbe
from patchtrail.home import home_folder
from patchtrail.local.client import running
from patchtrail.local.servers import programs
from patchtrail.local.servers.postgres import wanted_program
from patchtrail.local.state_files import StackFiles
from patchtrail_contracts.errors import BadInput


def needed_checks() -> dict[str, Callable[[], str]]:
    """A remote gateway has its own servers, sandbox and model."""
    if remote := remote_gateway():
        return {"git": git, "gateway": partial(gateway, remote)}
    return {"git": git, "home": home, "postgres": postgres, "nats": nats, "sandbox": sandbox, "model": model}


def git() -> str:
    program = shutil.which("git")
    if program is None or not (version := programs.version(Path(program))):
        raise BadInput("There is no working git on PATH; install it with your system's package manager.")
    # Older ones ignore GIT_CONFIG_GLOBAL, or lack `rev-list --no-commit-header`.
    if version < (2, 33):
        raise BadInput(f"{program} is older than 2.33; upgrade git.")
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


def gateway(remote: RemoteGateway) -> str:
    server = ServerProbe(remote.url, remote.token, "PATCHTRAIL_URL", "PATCHTRAIL_TOKEN")
    status, _ = server.request("/v1/runs")
    if status != 200:
        raise BadInput(f"{server} does not answer as a gateway does (HTTP {status}); check PATCHTRAIL_URL.")
    return f"{server} accepts the token"


def _describe(program: Path) -> str:
    return f"{'.'.join(map(str, programs.version(program)))} at {program}"

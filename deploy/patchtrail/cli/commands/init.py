import argparse
import json
import sys
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.follow_run import Follower
from patchtrail.cli.gateway_client import Gateway
from patchtrail.cli.json_output import print_json
from patchtrail.cli.run_report import finish_command
from patchtrail.cli.start_run import chosen_settings, command_flags, repo_fields
from patchtrail.cli.terminal import plain
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.test_results import TestSetup
from patchtrail_gateway.settings import FILE, settings_from
from patchtrail_workspace.checkout import Checkout


def run(arguments: argparse.Namespace) -> int:
    flags = command_flags(arguments)
    with Checkout(Path(arguments.repo)) as checkout:
        file = checkout.root / FILE
        present = _keys_in(file)
        if differing := [name for name in flags if present.get(name, flags[name]) != flags[name]]:
            raise BadInput(f"{FILE} already sets `{differing[0]}`; change it there, and run `patchtrail init` again.")
        gateway = open_gateway()
        body = {"settings": chosen_settings() | present | flags} | repo_fields(gateway, checkout)
    follower = Follower(gateway)
    with follower.cancelling_on_interrupt():
        report = follower.follow(gateway.send("POST", "/inits", dict[str, str], body)["run_id"])
    if report.task.status != "completed":
        return finish_command(follower.gateway, report, arguments)

    setup = _prepared(follower.gateway, report.run_id)
    found, unset = _commands_of(setup)
    lines = [_line(name, command) for name, command in (found | flags).items() if name not in present]
    notes = [f"# Detected, and left unset: {_line(name, command)}" for name, command in unset if name not in present]
    written = _append(file, [*lines, *notes])
    if arguments.json:
        print_json({"run_id": report.run_id, "commands": found, "unset": unset, "written": written})
        return 0
    for name, command in (*found.items(), *unset):
        print(plain(f"  {name:<7}{command}"))
    print(
        f"Wrote {FILE}; commit it, so that runs use it." if written else f"{FILE} already has these.", file=sys.stderr
    )
    return 0


def _keys_in(file: Path) -> dict[str, Any]:
    """The file counts as it is in the working tree, since nobody has committed it yet."""
    if file.is_symlink() or file.is_dir():
        raise BadInput(f"{file} is not a plain file; remove it, and run `patchtrail init` again.")
    content = file.read_bytes() if file.exists() else b""
    settings_from(content, {})
    return tomllib.loads(content.decode("utf-8-sig"))


def _prepared(gateway: Gateway, run_id: str) -> TestSetup:
    event = [message["event"] for message in gateway.events(run_id, 0) if message["type"] == "Prepared"][-1]
    message = gateway.get(f"/artifacts/{event['setup']['artifact']}", dict[str, Any])
    return msgspec.convert(message["data"], TestSetup)


def _commands_of(setup: TestSetup) -> tuple[dict[str, str], list[tuple[str, str]]]:
    """Those to set, and those that are better detected on each run."""
    environment = setup.environment
    tests = list(dict.fromkeys(suite.command for suite in (setup, *setup.nested.values())))
    found = {"test": None if tests[1:] else setup.command, "setup": environment.setup, "build": environment.build}
    unset = [("test", command) for command in tests if tests[1:]]
    if environment.on_change and environment.on_change.setup:
        unset.append(("setup", environment.on_change.setup))
    return {name: command for name, command in found.items() if command}, unset


def _line(name: str, command: str) -> str:
    return f"{name} = {json.dumps(command, ensure_ascii=False)}"


def _append(file: Path, lines: list[str]) -> bool:
    """Settings stand under no table, so new ones can follow the file's own bytes."""
    content = file.read_bytes() if file.exists() else b""
    end = b"\r\n" if b"\r\n" in content else b"\n"
    added = b"".join(line.encode() + end for line in lines if line.encode() not in content.splitlines())
    if added:
        try:
            with file.open("ab") as stream:
                stream.write((end if content and not content.endswith(b"\n") else b"") + added)
        except OSError as error:
            raise BadInput(f"{file} cannot be written ({error.strerror}); allow that, and try again.") from None
    return bool(added)

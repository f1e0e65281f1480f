"""Checks the working tree when a coding agent stops, and sends the agent back to work if the change is refused."""

from contextlib import suppress
from pathlib import Path

import msgspec

from patchtrail.cli.agents.command import Command, options
from patchtrail.cli.agents.results import describe_run
from patchtrail.home import cache_folder, private_folder, write_private
from patchtrail_contracts.base import Value, digest
from patchtrail_contracts.report import RunReport
from patchtrail_workspace.checkout import Checkout

#: An agent that cannot mend its change must not try for ever.
MOST_RETURNS = 3


class Stop(Value):
    """What the agent sends. Claude Code and Codex have the first two fields, and Cursor the others."""

    cwd: str = ""
    #: Whether the agent is going on only because a hook sent it back.
    stop_hook_active: bool = False
    workspace_roots: tuple[str, ...] = ()
    status: str = "completed"
    loop_count: int | None = None

    def block_reply(self, reason: str) -> dict[str, str]:
        return {"decision": "block", "reason": reason} if self.loop_count is None else {"followup_message": reason}

    def notice_reply(self, message: str) -> dict[str, str]:
        return {"systemMessage": message} if self.loop_count is None else {}


class LastCheck(Value):
    #: The hash of the change.
    change: str = ""
    run_id: str = ""
    refused: bool = False
    #: How often in a row the agent was sent back.
    returns: int = 0


async def answer(stop: Stop, base: str | None, test: str | None) -> dict[str, str]:
    """A change is checked once, so a turn without edits costs nothing, and an agent that insists may stop."""
    if stop.status != "completed":
        return {}
    with Checkout(Path(stop.cwd or next(iter(stop.workspace_roots), "."))) as checkout:
        repo, commit = str(checkout.root), checkout.merge_base(base or "HEAD")
        patch = checkout.patch_since(commit, uncommitted=True)
    file, last = private_folder(cache_folder() / "stop-hook") / digest(repo.encode()), LastCheck()
    with suppress(FileNotFoundError, msgspec.DecodeError):
        last = msgspec.json.decode(file.read_bytes(), type=LastCheck)
    was_sent_back = bool(stop.stop_hook_active or stop.loop_count)
    change = digest(f"{commit} {test} ".encode() + patch)
    if not patch or change == last.change:
        return _allow_stop(stop, last) if patch and last.refused and was_sent_back else {}

    output = await Command(["check", *options(repo=repo, base=base, test=test, uncommitted=True)]).output
    report = msgspec.json.decode(output, type=RunReport)
    refused = report.is_refusal
    if not refused and report.task.status != "completed":
        reason = report.failure.reason if report.failure else f"The run is {report.task.status}."
        return stop.notice_reply(f"Patchtrail has no verdict, in run {report.run_id}. {reason}")
    now = LastCheck(change, report.run_id, refused, last.returns + 1 if was_sent_back else 1)
    write_private(file, msgspec.json.encode(now).decode())
    if not refused:
        return {}
    if now.returns > MOST_RETURNS:
        return _allow_stop(stop, now)
    opening = "Patchtrail checked the working tree. If these edits are not yours, only tell the user."
    return stop.block_reply(f"{opening}\n{describe_run(report)}")


def _allow_stop(stop: Stop, last: LastCheck) -> dict[str, str]:
    return stop.notice_reply(f"Patchtrail still refuses this change; `patchtrail show {last.run_id}` says why.")

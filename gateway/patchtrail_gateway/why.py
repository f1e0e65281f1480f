"""Leads from a line back to the edit that wrote it. It goes by content, so squashes and rebases do not matter."""

import asyncio
import os
import re
from collections.abc import AsyncIterator

from patchtrail_contracts.errors import BadInput, NotFound
from patchtrail_contracts.events import Diagnosed, Drafted, PatchApplied, Planned
from patchtrail_contracts.provenance import Edit, Provenance
from patchtrail_contracts.record import Record
from patchtrail_contracts.report import RunReport, RunsQuery, report
from patchtrail_contracts.run import Run, RunKind
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import FileVersion
from patchtrail_gateway.context import GatewayContext
from patchtrail_workspace.folders import scratch_folder
from patchtrail_workspace.git import NO_CONFIG, git

_HUNK = re.compile(rb"^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


async def why(
    context: GatewayContext, repo: str, path: str, line: int, content: bytes | None, named: list[str]
) -> Provenance:
    """`content` is the file as the user has it; without it, `line` counts in the named run's own version."""
    if content is not None and line > len(content.splitlines()):
        raise BadInput(f"{path} has only {len(content.splitlines())} lines; give one of those.")
    async for run in _completed_runs(context, named, None if content is None else repo):
        if path in run.workspace.paths and (patch := await _patch_that_wrote(context, run, path, line, content)):
            return await _provenance(context, run, patch)
    if content is None:
        raise NotFound(f"That run did not deliver {path}:{line}; count lines in its version of the file.")
    raise NotFound(f"No run wrote {path}:{line}; if its branch is not checked out, name the run with --run.")


async def _completed_runs(context: GatewayContext, named: list[str], repo: str | None) -> AsyncIterator[Run]:
    for name in named:
        try:
            run = await context.run(name)
        except NotFound as error:
            if repo is None:
                raise BadInput(str(error)) from None
            continue  # A commit may name a run of another ledger.
        if run.status == "completed" and run.kind is RunKind.FIX:
            yield run
    query = RunsQuery(repo, "completed", limit=200)
    while repo and (page := await context.ledger.query("runs", query, list[RunReport])):
        for run in await asyncio.gather(*(context.ledger.run(summary.run_id) for summary in page)):
            if run.kind is RunKind.FIX:
                yield run
        query = query.replace(before=page[-1].run_id)


async def _patch_that_wrote(
    context: GatewayContext, run: Run, path: str, line: int, content: bytes | None
) -> Record[PatchApplied] | None:
    async def lines_of(version: FileVersion | None) -> list[bytes]:
        return (await context.ledger.read(version.content)).splitlines() if version else []

    index: int | None = line - 1
    later = None if content is None else content.splitlines()
    for patch in reversed(run.patches):
        for change in patch.event.changes:
            if change.path == path:
                after = await lines_of(change.after)
                index = await asyncio.to_thread(_same_line, after, after if later is None else later, index)
                if index is None:
                    return None
                later = await lines_of(change.before)
                if (index := await asyncio.to_thread(_same_line, later, after, index)) is None:
                    return patch
    return None


def _same_line(old: list[bytes], new: list[bytes], index: int | None) -> int | None:
    """Where a line of `new` is in `old`, if it is there at all. Git compares, as it does for `blame`."""
    if index is None or index >= len(new) or new[index] not in old:
        return None
    if old == new:
        return index
    with scratch_folder() as folder:
        for name, lines in (("old", old), ("new", new)):
            (folder / name).write_bytes(b"\n".join([*lines, b""]))
        options = ("diff", "--no-index", "--text", "-U0", "old", "new")
        diff = git(*options, cwd=folder, env=NO_CONFIG | {"GIT_DIR": os.devnull}, fine=(0, 1))
    shift = 0
    for removed, first, added in (map(int, hunk.groups(b"1")) for hunk in _HUNK.finditer(diff)):
        # A hunk that adds nothing names the line before it.
        start = first - 1 if added else first
        if start <= index < start + added:
            return None
        shift += removed - added if start <= index else 0
    return index + shift


async def _provenance(context: GatewayContext, run: Run, patch: Record[PatchApplied]) -> Provenance:
    load = context.ledger.load
    node_id = next((node for node, r in run.records(PatchApplied, Stage.PATCH).items() if r.seq == patch.seq), None)
    plan, diagnosis = await load(run.result(Planned).plan), await load(run.result(Diagnosed).diagnosis)
    draft = await load(run.records(Drafted)[node_id].event.draft) if node_id else None
    diff = (await context.ledger.read(patch.event.diff)).decode(errors="replace")
    return Provenance(
        run.id,
        report(run).commit,
        Edit(patch.seq, draft.summary if draft else "The reproduction, which was red before the fix.", diff),
        next((node for node in plan.nodes if node.id == node_id), None),
        diagnosis.confirmed,
        await load(run.started.issue),
    )

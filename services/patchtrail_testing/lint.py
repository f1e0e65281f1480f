"""The project's own lint, format and type checks. A patch is blamed only for complaints that the base lacks."""

import asyncio
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from patchtrail_code.languages import language_of, manifest_of
from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.lint_results import Complaint, LintResult
from patchtrail_contracts.rule_names import allow_hint
from patchtrail_contracts.sandbox import Environment, Outcome
from patchtrail_contracts.test_results import TestRun
from patchtrail_contracts.workspace import FileVersion, Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing.execute import run_of
from patchtrail_testing.linters.complaints import FileEdit, complaints_in, is_advice, lines_of, new_complaints
from patchtrail_testing.linters.detect import checks_for
from patchtrail_testing.linters.execute import execute, obstacle_in, stopped_by_patch, why_it_failed
from patchtrail_testing.linters.formatting import one_for_each_passage, untidy_lines
from patchtrail_testing.linters.settings_files import is_shared, only_configures, with_settings_of
from patchtrail_testing.linters.tools import Check
from patchtrail_testing.preparation.unusable import not_run_failure
from patchtrail_workspace.objects import File

MOST_COMPLAINTS = 200
_LOCK_FILE = re.compile(r"\.lockb?$|-lock\.(json|yaml)$")
#: A new test may use what only the fix will bring. Of a type checker's complaints, no fix can cure these.
_LASTING_TYPE_ERROR = re.compile(r"\[(no-untyped-def|unused-ignore|type-arg)\]|TS(6133|6196|2835)\b")
_CURED_BY_A_FIX = re.compile(r"\bTS\d+|\[[a-z-]+\]$|\b[EW](0401|0611|11\d\d)\b|import(-x)?/|/no-(unsafe|missing)-")


async def lint(
    job: Job,
    name: str,
    environment: Environment,
    workspace: Workspace,
    *,
    new_tests: bool = False,
    formatted_later: bool = False,
) -> dict[str, TestRun]:
    """The runs of each check that the change concerns, by label. Those on the patch carry their result.

    With `new_tests`, complaints are left out that the fix, or the formatting of the tests, may still cure.
    """
    checks = [it for it in await checks_of(job, workspace) if not (formatted_later and it.kind == "format")]
    if not checks:
        return {}
    edits = {
        change.path: FileEdit(await _content(job, change.before), await _content(job, change.after))
        for change in workspace.changes
    }
    held = await _with_base_settings(job, workspace, edits)
    is_reconfigured = held != workspace
    linter = _Linter(job, name, environment, workspace, edits, new_tests)
    # A file whose settings are held back is not the patch's, so only the run with the patch's settings judges it.
    held_back = frozenset(change.path for change in set(workspace.changes) - set(held.changes))
    others = {path: edit for path, edit in edits.items() if path not in held_back}
    held_linter = _Linter(job, name, environment, held, others, new_tests, held_back)
    # Other dependencies bring other types, and other versions of the tools.
    concerns_all = is_reconfigured or any(manifest_of(path) or _LOCK_FILE.search(path) for path in edits)
    runs = []
    for number, check in enumerate(checks, 1):
        if (concerns_all or any(map(check.covers, edits))) and not (new_tests and check.kind == "format"):
            label = f"lint-{number}-{re.sub(r'[^A-Za-z0-9]+', '-', check.name)}"
            runs.append(held_linter.run(label, check, check.name))
            # By hand the patch's own settings count, so it must meet those too.
            if is_reconfigured and not check.obstacle:
                runs.append(linter.run(f"{label}-own", check, f"{check.name} with the patch's settings"))
    return {label: run for each in await asyncio.gather(*runs) for label, run in each.items()}


async def checks_of(job: Job, workspace: Workspace) -> list[Check]:
    base = await job.trees.folder(workspace.tree)
    checks = await asyncio.to_thread(checks_for, base, workspace.paths, job.run.settings)
    # A package that the patch deletes takes its checks along.
    paths = await job.trees.modes(workspace) if any(check.folder for check in checks) else {}
    return [it for it in checks if not it.folder or any(path.startswith(f"{it.folder}/") for path in paths)]


async def new_lint_errors(job: Job, runs: Mapping[str, TestRun]) -> str | None:
    """The complaints that the change is to blame for, under the name of each check."""
    results = [] if job.run.settings.allows("lint") else _with_complaints(runs)
    return "\n\n".join("\n".join([f"$ {each.command}", *map(str, each.new)]) for each in results) or None


async def lint_failure(job: Job, runs: Mapping[str, TestRun]) -> Failure | None:
    if not (said := await new_lint_errors(job, runs)):
        return _missed(job, runs)
    results = _with_complaints(runs)
    names, first = ", ".join(each.name for each in results)[:200], str(results[0].new[0])[:200].rstrip(".")
    hint = f" {allow_hint('lint')}" if job.run.is_check else ""
    reason = f"The project's own checks ({names}) have new complaints, such as {first}.{hint}"
    return job.failure(reason, FailureClass.IMPLEMENTATION, detail=said)


def _missed(job: Job, runs: Mapping[str, TestRun]) -> Failure | None:
    result = next((run.lint for run in runs.values() if run.lint and run.lint.is_missed), None)
    if not result or job.run.settings.allows("not-run") or job.run.settings.allows("lint"):
        return None
    reason = (
        f"The check `{result.command}` cannot run, on the base either: {result.not_run} Mend that, or correct the "
        f"`{result.name}` setting."
    )
    return not_run_failure(job, reason, "it")


@dataclass(frozen=True)
class _Linter:
    job: Job
    step: str
    environment: Environment
    workspace: Workspace
    edits: Mapping[str, FileEdit]
    new_tests: bool
    held_back: frozenset[str] = frozenset()

    async def run(self, label: str, check: Check, name: str) -> dict[str, TestRun]:
        """On the workspace and, only if it objects to that, on the base."""
        result = LintResult(name, check.command, not_run=check.obstacle)
        after = Outcome(0, "", 0) if check.obstacle else await self._execute(label, check, self.workspace)
        runs = {}
        if after.exit_status or after.limit or self._untidy(after, 1):
            before = await self._execute(f"{label}-on-base", check, self.workspace.base)
            if not before.seconds and (after.exit_status or after.limit):
                before = await self._on_another_file(f"{label}-on-another-file", check) or before
            runs[f"{label}-on-base"] = run_of(self.job, check.command, before)
            files = {*await self.job.trees.modes(self.workspace), *self.edits}
            new, not_run = await asyncio.to_thread(self._compare, check, before, after, files)
            new = [each for each in new if not self.new_tests or _outlasts_a_fix(check, each)]
            is_missed = check.is_set and bool(not_run and obstacle_in(after))
            result = result.replace(new=tuple(new[:MOST_COMPLAINTS]), not_run=not_run, is_missed=is_missed)
        return {label: run_of(self.job, check.command, after).replace(lint=result), **runs}

    async def _execute(self, label: str, check: Check, workspace: Workspace) -> Outcome:
        # A formatter that a setting names may fail on what is not code.
        paths = [path for path in self.edits if check.name != "format" or language_of(path)]
        return await execute(self.job, f"{self.step}-{label}", check, self.environment, workspace, paths)

    async def _on_another_file(self, label: str, check: Check) -> Outcome | None:
        """The base has none of the patch's files. If the tool works on one like them, that stands for its outcome."""
        base, suffixes = self.workspace.base, {posixpath.splitext(path)[1] for path in self.edits}
        alike = [path for path in await self.job.trees.modes(base) if posixpath.splitext(path)[1] in suffixes]
        other = sorted(filter(check.covers, alike))[:1]
        outcome = await execute(self.job, f"{self.step}-{label}", check, self.environment, base, other)
        return None if outcome.exit_status or outcome.limit else outcome.replace(files={})

    def _compare(
        self, check: Check, before: Outcome, after: Outcome, files: set[str]
    ) -> tuple[list[Complaint], str | None]:
        """The new complaints, and why the check is not to be trusted if it is not."""
        obstacle = obstacle_in(after)
        stopped = [Complaint(cause)] if (cause := stopped_by_patch(before, after)) else []
        # If the base has no file for it, it took no time there, and nothing shows that the tool works.
        worked = before.seconds and not (before.exit_status or before.limit)
        old: list[Complaint] = []
        if check.kind == "format":
            if (new := self._newly_untidy(before, after)) or not (after.exit_status or after.limit):
                return new, None if stopped else obstacle
        elif before.limit:
            return [], obstacle_in(before)
        else:
            old, now = (complaints_in(side.output, check.folder, files) for side in (before, after))
            # Warnings count only where they alone make the check fail.
            if not all(map(is_advice, now)):
                old, now = ([each for each in side if not is_advice(each)] for side in (old, now))
            new = [each for each in new_complaints(old, now, self.edits) if each.path not in self.held_back]
            if new or now:
                return new or stopped, obstacle_in(before) and obstacle
        if worked or old or stopped:  # The patch makes the tool itself fail.
            return [*stopped, *lines_of(after.output)[:30]] or [Complaint(f"Exit status {after.exit_status}.")], None
        if obstacle or check.tools or check.kind == "format":
            return [], obstacle or why_it_failed(after)
        # Nothing is known of this command's output, so its lines are compared.
        new = new_complaints(lines_of(before.output), lines_of(after.output), {})
        return new, None if new else f"{why_it_failed(after).removesuffix('.')}, and on the base alike."

    def _newly_untidy(self, before: Outcome, after: Outcome) -> list[Complaint]:
        old = self._untidy(before, 0)
        was_untidy = {each.path for each in old}
        new = new_complaints(old, self._untidy(after, 1), self.edits)
        return one_for_each_passage(
            [each for each in new if each.path not in was_untidy or each.line in self.edits[each.path or ""].written]
        )

    def _untidy(self, outcome: Outcome, side: int) -> list[Complaint]:
        written = {path: b"".join((self.edits[path].before, self.edits[path].after)[side]) for path in outcome.files}
        return untidy_lines(written, outcome.files)


def _outlasts_a_fix(check: Check, complaint: Complaint) -> bool:
    if _LASTING_TYPE_ERROR.search(complaint.message):
        return True
    return check.kind != "types" and not _CURED_BY_A_FIX.search(complaint.message)


def _with_complaints(runs: Mapping[str, TestRun]) -> Sequence[LintResult]:
    return [run.lint for run in runs.values() if run.lint and run.lint.new]


async def _content(job: Job, version: FileVersion | None) -> bytes:
    return await job.ledger.read(version.content) if version else b""


async def _with_base_settings(job: Job, workspace: Workspace, edits: Mapping[str, FileEdit]) -> Workspace:
    """The workspace less its changes to the checks' settings. A new folder keeps the settings that it comes with."""
    base = await job.trees.folder(workspace.tree)

    in_old_places = [path for path in edits if (base / posixpath.dirname(path)).is_dir()]
    mixed: dict[str, File | None] = {}
    for path in filter(is_shared, in_old_places):
        before, after = b"".join(edits[path].before), b"".join(edits[path].after)
        if (content := with_settings_of(path, after, before)) != after:
            mixed[path] = File(content)
    held = workspace.only(edits.keys() - set(filter(only_configures, in_old_places)))
    return held.edited(await job.trees.changes(held, mixed))

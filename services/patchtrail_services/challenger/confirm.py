"""Only execution makes a finding. What the model submits is run again on both sides, in fresh sandboxes."""

import asyncio
import re

from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader
from patchtrail_agent.tools.named_tests import find_tests
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_agent.tools.shell import Shell
from patchtrail_agent.tools.submissions import SubmittedFinding
from patchtrail_contracts.challenge import Finding
from patchtrail_contracts.events import Prepared, TestsCompared
from patchtrail_contracts.sandbox import WORKSPACE, Outcome
from patchtrail_contracts.test_results import TestReport, TestRun
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_services.challenger.finding_tests import with_tests
from patchtrail_testing import describe_run, run_tests
from patchtrail_testing.failure_causes import fault_in
from patchtrail_testing.results import RED, passed, shortened, status_of, statuses
from patchtrail_testing.runners.complaints import is_complaint
from patchtrail_workspace.objects import File

#: A finding must come out the same each time, so that a flaky test makes none.
TRIES = 2
LONGEST_OUTPUT = 600
LONGEST_TEXT = 6000
SHORTEST_QUOTE = 10
#: A reader needs the error, and not Python's or Node's way to it. Its line numbers also differ on any patch.
_FRAMES = re.compile(r"(?m)^Traceback \(most recent call last\):\n(?: .*\n)*|^ +at .*(?::\d+\)?|<anonymous>\))\n")


async def confirmed(job: Job, submitted: SubmittedFinding, step: str) -> Finding:
    """The finding with its kind and its outputs, as execution gives them. Raises Rejected if it shows nothing."""
    finding = await _claimed(job, submitted)
    tries = [await _command_on_both_sides(job, finding, f"{step}/command-1")]
    before, after = tries[0]
    finding = finding.replace(before=_shown(before), after=_shown(after))
    outputs = f".\nOn the base: {finding.before}\nOn the patch: {finding.after}"
    if finding.test_path:
        finding = await _by_its_test(job, finding, step)
    else:
        tries += [await _command_on_both_sides(job, finding, f"{step}/command-{n}") for n in range(2, TRIES + 1)]
        if not all(patched.exit_status for _, patched in tries):
            raise Rejected("with no test, the command must exit with an error on the patch, every time", outputs)
        if len({bool(base.exit_status) for base, _ in tries}) > 1:
            raise Rejected("the command fails on the base only some of the time", outputs)
        finding = finding.replace(kind="gap" if before.exit_status else "regression")
    if finding.kind == "regression":
        if finding.before == finding.after:
            raise Rejected("the command prints the same on both sides, so it shows a reader nothing", outputs)
        return finding.replace(quote="")
    quote, issue = _words(finding.quote), await job.ledger.load(job.run.started.issue)
    if len(quote) < SHORTEST_QUOTE or quote not in _words(issue.text):
        raise Rejected("it fails on the base too, so it is a gap, and `quote` must hold the issue's own words", outputs)
    return finding


async def on_this_patch(job: Job, finding: Finding, step: str) -> Finding | None:
    """A finding of an earlier patch, with what its command prints now. None only if it is seen to pass."""
    workspace = job.run.workspace
    outcome = await Shell(job).check(f"{step}/command", finding.command, workspace)
    is_mended = not outcome.exit_status
    if finding.test_file:
        setup = await job.ledger.load(job.run.result(Prepared).setup)
        # The whole file runs, since one test may fail only after another.
        run = await run_tests(job, step, setup, await _with_test_file(job, workspace, finding), [finding.test_path])
        is_mended = passed(statuses(run)).issuperset(finding.test_ids)
    return None if is_mended else finding.replace(after=_shown(outcome))


async def _claimed(job: Job, submitted: SubmittedFinding) -> Finding:
    if bool(submitted.test.strip()) != bool(submitted.test_path):
        raise Rejected("give both test and test_path, or neither")
    if max(len(submitted.command), len(submitted.test)) > LONGEST_TEXT:
        raise Rejected(f"a maintainer reads the command and the test, so keep each under {LONGEST_TEXT} characters")
    workspace, place = job.run.workspace, submitted.at.removeprefix(f"{WORKSPACE}/")
    is_removed = any(place.startswith(f"{it.path}:") and not it.after for it in workspace.changes)
    try:
        span = await Reader(job.trees, workspace.base if is_removed else workspace).locate(place)
    except NoSuchPlace as missing:
        raise Rejected(f"`at` must be path:line, but {missing}") from None
    summary, command, test = map(job.redact, (submitted.summary, submitted.command, submitted.test))
    return Finding(
        "regression",
        summary,
        span.path,
        span.start,
        command,
        before="",
        after="",
        test=test or command,
        test_path=submitted.test_path.removeprefix(f"{WORKSPACE}/").removeprefix("./"),
        test_follows=submitted.test_follows,
        quote=submitted.quote,
    )


async def _command_on_both_sides(job: Job, finding: Finding, step: str) -> tuple[Outcome, Outcome]:
    shell, patched = Shell(job), job.run.workspace
    return (
        await shell.check(f"{step}/base", finding.command, patched.base),
        await shell.check(f"{step}/patch", finding.command, patched),
    )


async def _by_its_test(job: Job, finding: Finding, step: str) -> Finding:
    workspace, changes = job.run.workspace, await with_tests(job, [finding])
    finding = finding.replace(test_file=changes[0].after.content if changes[0].after else None)
    sides = [await _with_test_file(job, side, finding) for side in (workspace.base, workspace)]
    readers = Reader(job.trees, workspace), Reader(job.trees, sides[1])
    targets = (await find_tests((), [finding.test_path], *readers)).targets
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    report = await job.ledger.load(job.run.result(TestsCompared).report)
    seen: list[tuple[set[str], set[str]]] = []
    for number in range(1, TRIES + 1):
        base, patched = await asyncio.gather(
            run_tests(job, f"{step}/test-{number}/base", setup, sides[0], targets),
            run_tests(job, f"{step}/test-{number}/patch", setup, sides[1], targets),
        )
        seen.append(_regressions_and_gaps(base, patched, report))
        regressions, gaps = (set.intersection(*each) for each in zip(*seen, strict=True))
        if not (regressions or (gaps and finding.quote)):
            runs = f".\nOn the base: {await describe_run(job, base)}\nOn the patch: {await describe_run(job, patched)}"
            raise Rejected("the test must fail on the patch every time, and pass on the base unless you quote", runs)
    return finding.replace(kind="regression" if regressions else "gap", test_ids=tuple(sorted(regressions or gaps)))


def _regressions_and_gaps(base: TestRun, patched: TestRun, report: TestReport) -> tuple[set[str], set[str]]:
    """Tests that the verdict already knows to be red show nothing new."""
    known = {*report.failing_on_base, *report.flaky, *report.broken, *report.still_red}
    before, after = statuses(base), statuses(patched)
    regressions = {test for test in passed(before) - known if status_of(test, after) in RED}
    gaps = {
        case.id
        for case in patched.cases
        if case.status in RED and status_of(case.id, before) in RED
        if not (case.load_error or patched.aborted or is_complaint(case.id))
        if not ((fault := fault_in(case.message)) and fault.kind == "mistake")
    }
    # An old test may fail only because it runs without the rest of the suite.
    return regressions, gaps - known - set(report.ran if len(patched.cases) > 1 else ())


async def _with_test_file(job: Job, workspace: Workspace, finding: Finding) -> Workspace:
    files = {finding.test_path: File(await job.trees.content(finding.test_file))} if finding.test_file else {}
    return workspace.edited(await job.trees.changes(workspace, files))


def _shown(outcome: Outcome) -> str:
    ending = f"[exit {outcome.exit_status}]" if outcome.exit_status else ""
    ending = f"[stopped at the {outcome.limit} limit]" if outcome.limit else ending
    output = shortened(_FRAMES.sub("", outcome.output).replace(f"{WORKSPACE}/", ""), LONGEST_OUTPUT)
    return "\n".join(filter(None, [output, ending])) or "[no output]"


def _words(text: str) -> str:
    """Models quote without the markup and the line breaks."""
    return " ".join(re.sub(r"[`*\"'“”‘’]", "", text).casefold().split()).strip(" .…")

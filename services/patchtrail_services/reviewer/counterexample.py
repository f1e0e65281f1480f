"""A test that a reviewer wrote, and that the patch fails, joins the frozen ones with no new diagnosis."""

from patchtrail_agent.context.prompt import frozen_tests
from patchtrail_agent.context.workspace_reader import Reader
from patchtrail_agent.editing.scope import Scope, is_test_file
from patchtrail_agent.editing.test_parts import only_adds_to_tests
from patchtrail_agent.tools.named_tests import find_tests
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_contracts.artifacts import Diagnosis
from patchtrail_contracts.events import Diagnosed, Prepared, TestsCompared
from patchtrail_runtime.job import Job
from patchtrail_testing import describe_run, reproduce, run_tests
from patchtrail_testing.failure_causes import fault_in
from patchtrail_testing.results import red, statuses
from patchtrail_testing.runners.complaints import is_complaint


def scope_of_review(job: Job) -> Scope:
    coded = {change.path for change in frozen_tests(job).changes_to(job.run.workspace)}

    def closed(path: str) -> str | None:
        if not is_test_file(path):
            return "a reviewer may only add tests"
        return "the patch changes it, so put your test in another file" if path in coded else None

    return Scope(closed)


async def extended_diagnosis(job: Job, toolbox: Toolbox, step: str) -> Diagnosis:
    """The diagnosis with the reviewer's drafts among its tests. Raises Rejected unless they show a fault."""
    changes, before = toolbox.drafts.changes, Reader(job.trees, job.run.workspace)
    for change in changes:
        now = await toolbox.reader.content(change.path) if change.after else b""
        if change.before and not only_adds_to_tests(change.path, await before.content(change.path), now):
            raise Rejected(f"you may add to {change.path}, but not change its lines; for that, use redo_tests")
    targets = (await find_tests((), [change.path for change in changes], before, toolbox.reader)).targets
    diagnosis = await job.ledger.load(job.run.result(Diagnosed).diagnosis)
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    report = await job.ledger.load(job.run.result(TestsCompared).report)
    targets = tuple(dict.fromkeys([*diagnosis.targets, *targets]))
    run = await run_tests(job, f"{step}/counterexample", setup, toolbox.drafts.workspace, targets)
    known = {*report.failing_on_base, *report.flaky}
    failing = {test for test in red(statuses(run)) - known if not is_complaint(test)}
    faults = [fault_in(case.message) for case in run.cases if case.id in failing]
    if not failing or run.aborted or run.limit or any(fault and fault.kind == "mistake" for fault in faults):
        raise Rejected(
            "your test must run, and fail because of the patch",
            f". Mend it, or undo your edits and submit the reason alone.\n{await describe_run(job, run)}",
        )
    tests = frozen_tests(job).edited(changes)
    diagnosis = diagnosis.replace(
        changes=tests.changes, targets=targets, counterexamples=(*diagnosis.counterexamples, *sorted(failing)), trial=()
    )
    if not diagnosis.must_pass:
        return diagnosis
    found = await reproduce(job, f"{step}/reproduce", setup, tests, targets)
    if found.problem:
        raise Rejected(f"on the base: {found.problem}")
    return diagnosis.replace(red=found.run, must_pass=found.must_pass)

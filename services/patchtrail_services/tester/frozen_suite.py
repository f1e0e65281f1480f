"""A suite with the frozen tests in it also shows how the base's other test files fare, so they need not run twice.

A patch's own tests get no such trust: one of them could cover up a break for the files that run after it.
"""

from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.test_results import Selection
from patchtrail_services.tester.examine import Examiner
from patchtrail_services.tester.run_log import WHOLE
from patchtrail_services.tester.test_workspaces import ComparedWorkspaces
from patchtrail_testing import ids
from patchtrail_testing.labels import DELIVERED, OLD_FORM
from patchtrail_testing.results import exit_agrees, merged, red, statuses


def adds_only_frozen_tests(compared: ComparedWorkspaces) -> bool:
    """And no helper, fixture or data, which any test might use."""
    return bool(compared.frozen and not compared.own and all(map(is_runnable_test, compared.frozen.paths)))


async def spare_the_second_run(examiner: Examiner, selection: Selection) -> bool:
    """Makes the run of the base's tests from the delivered suite's and from the changed files' old form, if it can."""
    log, patched, frozen = examiner.log, examiner.compared.existing.after, examiner.compared.frozen
    assert frozen
    changed = {*frozen.paths, *selection.importers}
    whole = log.runs[DELIVERED]
    others = whole.replace(cases=tuple(case for case in whole.cases if ids.file_of(case.id) not in changed))
    runs = [others if red(statuses(others)) else others.replace(exit_status=0)]
    if log.files(changed) == WHOLE or whole.limit or not exit_agrees(whole):
        return False
    if old := changed & (await log.job.trees.entries(patched.tree)).keys():
        runs.append(await log.run(OLD_FORM, patched, log.files(old)))
    # Anything else may come from running a file by itself.
    if any(run.limit or not exit_agrees(run) or red(statuses(run)) - examiner.found.failing_on_base for run in runs):
        return False
    log.stand_in(patched, WHOLE, await merged(log.job.ledger, runs))
    return True

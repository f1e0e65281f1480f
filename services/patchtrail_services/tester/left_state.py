"""Shards keep tests apart, so they would hide a patch that makes one test spoil another. The state itself shows it."""

from collections.abc import Collection

from patchtrail_code import CodeIndex
from patchtrail_code.languages.file_roles import is_runnable_test, is_test_path
from patchtrail_services.tester.run_log import RunLog
from patchtrail_testing import ids
from patchtrail_testing.labels import BASE, ON_THE_PATCH


def watched_modules(index: CodeIndex, changed: Collection[str]) -> tuple[str, ...]:
    """Where the changed code can leave something: its own modules, those that they import, and the tests' helpers."""
    corpus = index.graph.corpus
    imported = {
        path for each in changed if each in corpus.sources | corpus.tests for path in index.graph.imported_files(each)
    }
    near = dict.fromkeys([*changed, *sorted(imported), *filter(is_test_path, corpus.roles)])
    return tuple(path for path in near if path.endswith(".py") and not is_runnable_test(path))


async def leaves_new_state(log: RunLog) -> bool:
    """Whether the tests left a variable changed on the patch that they leave alone on the base."""
    runs = [log.runs[label] for label in ON_THE_PATCH if label in log.runs]
    left = {name: tests for run in runs for name, tests in run.left_state.items()}
    if not left:
        return False
    workspace = log.job.run.workspace
    on_base = await log.job.trees.entries(workspace.tree)
    tests = {test for tests in left.values() for test in tests if ids.file_of(test) in on_base}
    if not tests:
        return True
    # They are picked from their files, because a doctest cannot be named, and the base may lack a name.
    names = tuple(sorted({test.partition("::")[2] for test in tests}))
    base = await log.run(f"{BASE}-for-state", workspace.base, log.files(tests).replace(among=names))
    return not left.keys() <= base.left_state.keys()

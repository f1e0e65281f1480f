"""What the results of two runs say about each test. It runs nothing."""

from collections import Counter
from collections.abc import Collection

from patchtrail_testing.ids import covers, overlap, without_parameters
from patchtrail_testing.results import RED, Statuses, passed, red, status_of
from patchtrail_testing.runners.complaints import SAID, is_complaint, said_by


def is_among(test: str, targets: Collection[str]) -> bool:
    return any(overlap(target, test) for target in targets)


def regressions(before: Statuses, after: Statuses) -> set[str]:
    """Tests that passed and no longer do, be it by going missing or being skipped, and tests that are newly red."""
    had, has = (Counter(map(without_parameters, passed(each))) for each in (before, after))
    # Parameters can hold addresses or times, so a function that passes as often as before has lost nothing.
    lost = {
        test
        for test in passed(before) - passed(after)
        if test in after or has[without_parameters(test)] < had[without_parameters(test)]
    }
    return lost | {test for test in red(after) if not was_red(test, before)}


def was_red(test: str, results: Statuses) -> bool:
    """A test that did not report counts if its file or class could not load, but not if something around it failed."""
    return results[test] in RED if test in results else status_of(test, results) == "error"


def turned_green(before: Statuses, after: Statuses) -> set[str]:
    return {test for test in passed(after) if status_of(test, before) in RED}


def passes(target: str, results: Statuses) -> bool:
    """For a file or class that once failed to load: whether it has tests that pass, and none that fail."""
    if target in results:
        return results[target] == "passed"
    inside = {status for test, status in results.items() if covers(target, test)}
    return "passed" in inside and inside.isdisjoint(RED)


def unmet(must_pass: Collection[str], after: Statuses, base: Statuses) -> set[str]:
    """The frozen tests that do not pass.

    A file that could not be loaded stands for its tests, less those that the base does not pass either.
    """
    found: set[str] = set()
    for target in must_pass:
        inside = {
            test: status
            for test, status in after.items()
            if covers(target, test) and (test == target or base.get(test, "passed") == "passed")
        }
        found |= inside.keys() - passed(inside) if inside else {target}
    return found


def fixed_by_new_tests(before: Statuses, after: Statuses, old: Collection[str]) -> set[str]:
    """`old` tests in a file that a new one keeps from loading were not broken, and count only if nothing else does."""
    fixed = turned_green(before, after)
    return {test for test in fixed if test in before or test not in old} or fixed


def changed_expectations(broken: Collection[str], before: Statuses, after: Statuses) -> set[str]:
    """The broken tests whose new form is red on the base and green on the patch."""
    fixed = turned_green(before, after)
    functions = set(map(without_parameters, fixed)) - set(map(without_parameters, red(after)))
    changed = {
        test for test in broken if test in fixed or (test not in after and without_parameters(test) in functions)
    }
    # A file that no longer loads in its old form is excused once all of its tests are.
    left = set(broken) - changed
    files = {each for each in left if each not in after and passes(each, after)}
    return changed | {file for file in files if not any(covers(file, test) for test in left - files)}


def mended_sayings(commands: Collection[str], broken: Collection[str], before: Statuses, after: Statuses) -> set[str]:
    """What goes with wrappers whose new form is red on the base and green on the patch.

    That is their complaints, which never pass, and each line of success for a test that the base complained of.
    """
    said, complaints = said_by(commands, broken), "\n".join(it.partition(SAID)[2] for it in before if is_complaint(it))
    mended = {test for test in said if test in after and test not in before}
    return set(filter(is_complaint, said)) | {test for test in mended if test.partition(f"{SAID}ok ")[2] in complaints}

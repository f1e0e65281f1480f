"""Reading and combining test runs."""

from collections.abc import Iterable, Mapping, Sequence

from patchtrail_contracts.test_results import TestCase, TestRun, TestStatus
from patchtrail_contracts.text import head_and_tail, without_escape_sequences
from patchtrail_ledger.client import Ledger
from patchtrail_testing.ids import parents

RED: tuple[TestStatus, ...] = ("failed", "error")
_WORST_LAST: tuple[TestStatus, ...] = ("passed", "skipped", "failed", "error")

Statuses = Mapping[str, TestStatus]


def distinct(cases: Iterable[TestCase]) -> tuple[TestCase, ...]:
    """One case per id. A test that reports several times, as with subtests, gets its worst result."""
    kept: dict[str, TestCase] = {}
    for case in cases:
        if earlier := kept.get(case.id):
            worst = max(earlier, case, key=lambda each: _WORST_LAST.index(each.status))
            case = worst.replace(seconds=earlier.seconds + case.seconds)
        kept[case.id] = case
    return tuple(kept.values())


def statuses(*runs: TestRun | None) -> Statuses:
    return {case.id: case.status for case in distinct(case for run in runs if run for case in run.cases)}


def status_of(test: str, results: Statuses) -> TestStatus | None:
    """A test that did not report takes the status of its class or file, if that failed to load or was skipped."""
    if test in results:
        return results[test]
    return next((results[parent] for parent in parents(test) if results.get(parent, "passed") != "passed"), None)


def red(results: Statuses) -> set[str]:
    return {test for test, status in results.items() if status in RED}


def passed(results: Statuses) -> set[str]:
    return {test for test, status in results.items() if status == "passed"}


def exit_agrees(run: TestRun) -> bool:
    """Whether the exit status says what the tests said. Runners differ on the status for "nothing ran"."""
    results = statuses(run)
    return run.exit_status != 0 if red(results) else run.exit_status == 0 or not passed(results)


async def plain_log(ledger: Ledger, run: TestRun) -> str:
    """Tests may print colours, as they do by hand."""
    return without_escape_sequences((await ledger.read(run.log)).decode())


async def merged(ledger: Ledger, runs: Sequence[TestRun]) -> TestRun:
    """Several runs as one. If one's exit status disagrees with its tests, that is the status of the whole."""
    if len(runs) == 1:
        return runs[0]
    logs = [f"$ {run.command}\n".encode() + await ledger.read(run.log) for run in runs]
    deciding = [run for run in runs if not exit_agrees(run)] or [run for run in runs if red(statuses(run))]
    return TestRun(
        command="; ".join(dict.fromkeys(run.command for run in runs)),
        exit_status=deciding[0].exit_status if deciding else 0,
        cases=distinct(case for run in runs for case in run.cases),
        log=ledger.keep_bytes(b"\n".join(logs)),
        seconds=sum(run.seconds for run in runs),
        limit=next((run.limit for run in runs if run.limit), None),
        refused=next((run.refused for run in runs if run.refused), None),
        waived_threshold=any(run.waived_threshold for run in runs),
        left_state={name: tests for run in runs for name, tests in run.left_state.items()},
        aborted=bool(runs) and all(run.aborted for run in runs),
    )


def shortened(text: str, length: int) -> str:
    """The start and, above all, the end of a long text."""
    return head_and_tail(text.strip(), length, head_share=1 / 4)

"""A test run in a few lines, for a model or a person."""

import re
from collections import Counter
from collections.abc import Collection

from patchtrail_code.languages import MESSAGES
from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_contracts.test_results import TestRun
from patchtrail_contracts.text import listed
from patchtrail_runtime.job import Job
from patchtrail_testing.results import RED, exit_agrees, plain_log, shortened

_EXPLAINED = 6
_NAMED = 20
_FAILURE_LENGTH = 1500
_RUNNER_FRAME = re.compile(MESSAGES.runner_frame, re.MULTILINE)


async def describe_run(job: Job, run: TestRun, only: Collection[str] | None = None) -> str:
    """Counts, then each failure with the part of its traceback that matters. With `only`, just those failures."""
    counts = Counter(case.status for case in run.cases)
    summary = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    parts = [f"{summary if run.cases and not run.aborted else 'No test ran'}; exit status {run.exit_status}."]
    if run.limit:
        parts.append(f"The run was stopped at its {run.limit} limit, after {run.seconds:.0f} s.")
    if run.refused:
        parts.append(f"The sandbox refused {run.refused}.")

    # If every test was skipped, the reasons for that are shown.
    shown_statuses = ("skipped",) if counts.keys() == {"skipped"} else RED
    alike: dict[str, list[str]] = {}
    for case in run.cases:
        if case.status in shown_statuses and not run.aborted and (only is None or case.id in only):
            alike.setdefault(_trimmed(case.message), []).append(f"{case.status.upper()} {case.id}")
    failures = list(alike.items())
    parts += [f"{listed(titles)}\n{message}".strip() for message, titles in failures[:_EXPLAINED]]
    if rest := [title for _, titles in failures[_EXPLAINED:] for title in titles]:
        parts.append(f"Also: {listed(rest, _NAMED)}")
    if run.aborted or run.limit or not run.cases or not exit_agrees(run):
        output = await plain_log(job.ledger, run)
        parts.append(f"Output:\n{_trimmed(output, 2 * _FAILURE_LENGTH)}")
    return "\n\n".join(parts)


def _trimmed(message: str, length: int = _FAILURE_LENGTH) -> str:
    return shortened(_RUNNER_FRAME.sub("", message).replace(f"{WORKSPACE}/", ""), length)

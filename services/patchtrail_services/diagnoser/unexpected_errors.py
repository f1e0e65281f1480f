"""Questions a test that fails with an exception that neither the issue nor the diagnosis mentions."""

import re
from collections.abc import Sequence

from patchtrail_agent.tools.rejected import Rejected
from patchtrail_contracts.artifacts import Diagnosis, Hypothesis
from patchtrail_contracts.events import Analyzed
from patchtrail_runtime.job import Job
from patchtrail_testing import describe_run, ids
from patchtrail_testing.failure_causes import fault_in

_EXCEPTION = re.compile(r"(?:\w+\.)*(\w*(?:Error|Exception))\b:?\s*(.*)")


class UnexpectedErrors:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._seen: set[str] = {"AssertionError"}

    async def question(self, diagnosis: Diagnosis, hypotheses: Sequence[Hypothesis]) -> None:
        """Shows the model each such exception once. It may then submit the same test again."""
        job = self._job
        if not diagnosis.red or job.run.result(Analyzed).kind != "bug":
            return
        issue = await job.ledger.load(job.run.started.issue)
        expected = " ".join([issue.text, *(f"{each.claim} {each.check}" for each in hypotheses)])
        crashed = {}
        for case in diagnosis.red.cases:
            fault = fault_in(case.message) if any(ids.overlap(case.id, test) for test in diagnosis.must_pass) else None
            if fault and fault.kind == "project" and (raised := _EXCEPTION.match(fault.line)):
                name, words = raised.groups()
                if name not in self._seen and name not in expected and not (words and words in expected):
                    crashed[case.id] = name
        if crashed:
            self._seen.update(crashed.values())
            raise Rejected(
                f"neither the issue nor your claim speaks of {', '.join(sorted(set(crashed.values())))}",
                f". If that is the bug, submit again with no fields; if not, mend the test.\n"
                f"{await describe_run(job, diagnosis.red, crashed)}",
            )

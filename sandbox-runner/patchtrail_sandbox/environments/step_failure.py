"""A setup or a build that did not succeed."""

import re
from collections.abc import Collection

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.sandbox import Outcome
from patchtrail_sandbox.masking import without

#: Long enough that the commands of one verdict do not each repeat a step that fails.
FAILURE_TTL_S = 30
_LOG_TAIL = 1200
#: A trace of Node or Java would crowd out the error above it.
_STACK_FRAME = re.compile(rb"(?m)^[ \t]+at \S.*\n")


class StepFailed(Exception):
    def __init__(self, step: str, outcome: Outcome) -> None:
        how = f"passed its limit on {outcome.limit}" if outcome.limit else f"exited with {outcome.exit_status}"
        super().__init__(f"The {step} command {how}")
        self._outcome = outcome

    def of_the_base(self, hidden: Collection[str]) -> BadInput:
        log = _STACK_FRAME.sub(b"", without(self._outcome.output.encode(), hidden))
        # Counted in bytes, as it travels in a gRPC header.
        tail = log[-_LOG_TAIL:].decode(errors="ignore").strip()
        return BadInput(f"{self}:\n{tail}")

    def of_a_patch(self) -> Outcome:
        """The outcome of each command on a workspace whose own changes are to blame."""
        output = f"{self._outcome.output}\n{self} on the changed files, so nothing else was run.\n"
        return self._outcome.replace(exit_status=1, output=output, not_run=True)

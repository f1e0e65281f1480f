"""A hypothesis stands only if its check, which exits 0 on the base, gives another answer on the patch."""

from patchtrail_agent.context.prompt import section
from patchtrail_agent.editing.test_parts import code_only
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_agent.tools.shell import Shell
from patchtrail_contracts.events import Analyzed, Diagnosed
from patchtrail_runtime.job import Job


class CauseChecks:
    def __init__(self, job: Job, shell: Shell) -> None:
        self._job, self._shell = job, shell
        self._patched = job.run.workspace
        self._unchanged: dict[int, str] = {}
        self._has_cause = True

    @property
    def unconfirmed(self) -> tuple[int, ...]:
        """The places of the hypotheses that the patch does not bear out, while it bears out another."""
        return tuple(self._unchanged) if self._has_cause else ()

    async def run(self) -> str:
        """Runs the checks on the patch, and returns what the reviewer must know of them."""
        job = self._job
        diagnosed = job.run.find(Diagnosed)
        if not (diagnosed and job.run.result(Analyzed).needs_proof):
            return ""
        # New tests alone must not be what changes the answer.
        self._patched = await code_only(job.trees, job.run.workspace)
        hypotheses = (await job.ledger.load(diagnosed.diagnosis)).hypotheses
        confirmed = {place: each for place, each in enumerate(hypotheses) if each.confirmed}
        for place, hypothesis in confirmed.items():
            if not await self._shell.fails(f"check-{place + 1}", hypothesis.check, self._patched):
                self._unchanged[place] = f"- {hypothesis.claim} Its check: {hypothesis.check}"
        self._has_cause = len(self._unchanged) < len(confirmed) or not confirmed
        ask = (
            "Either the patch leaves the cause in place, or the check was poor. To approve, give as `check` a command "
            "that shows the cause: it exits 0 on the base and not on the patch, both without the new tests."
        )
        rows = [*self._unchanged.values(), "" if self._has_cause else ask]
        return section("Hypotheses whose check still exits 0 on the patch", *rows)

    async def require_cause(self, check: str, step: str) -> str:
        """Returns the reviewer's `check` if it was needed. Raises Rejected if that does not show the cause either."""
        if self._has_cause:
            return ""
        if not check.strip():
            raise Rejected("no check shows that the patch removes the cause; give one as `check`, or ask for a redo")
        on_base = await self._shell.check(f"{step}/check-on-base", check, self._patched.base)
        if on_base.exit_status:
            raise Rejected("your check must exit 0 on the base", f"\n{self._shell.describe(on_base)}")
        if not await self._shell.fails(f"{step}/check", check, self._patched):
            raise Rejected("your check must fail on the patch")
        return check

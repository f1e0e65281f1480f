"""A model that did not find them decides whether the issue asks for each difference, and whether it matters."""

from collections.abc import Sequence

from patchtrail_agent.context.prompt import diff_text, fresh_prompt, section
from patchtrail_agent.loop import Goal, run_model_loop
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_agent.tools.submissions import SubmitRulings
from patchtrail_agent.tools.toolbox import Toolbox
from patchtrail_contracts.challenge import Finding
from patchtrail_runtime.job import Job
from patchtrail_services.challenger.attack import tools_of


async def ruled_on(job: Job, findings: Sequence[Finding]) -> list[Finding]:
    """Each with its ruling. One whose test does not show what it claims is dropped."""

    async def accept(submitted: SubmitRulings, _: str) -> list[Finding]:
        if len(submitted.rulings) != len(findings):
            raise Rejected(f"give {len(findings)} rulings, one for each finding, in their order")
        return [
            finding.replace(ruling=given.ruling, reason=job.redact(given.reason))
            for finding, given in zip(findings, submitted.rulings, strict=True)
            if given.ruling != "unsound"
        ]

    workspace = job.run.workspace
    prompt = await fresh_prompt(
        job,
        "second_opinion.md",
        section("The patch", await diff_text(job, workspace.base, workspace)),
        *(section(f"Finding {number}", described(finding)) for number, finding in enumerate(findings, 1)),
    )
    return await run_model_loop(job, prompt, Toolbox(job), Goal(SubmitRulings, accept, tools=tools_of(job)))


def described(finding: Finding) -> str:
    """For a model."""
    rows = (
        f"A {finding.kind} at {finding.path}:{finding.line}: {finding.summary}",
        f"It rests on these words of the issue: {finding.quote}" if finding.quote else "",
        f"$ {finding.command}",
        f"On the base: {finding.before}",
        f"On the patch: {finding.after}",
        f"Its test, in {finding.test_path}:\n{finding.test}" if finding.test_path else "",
    )
    return "\n".join(filter(None, rows))

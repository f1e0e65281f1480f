"""The analyzer turns an issue into the facts that every later stage shares."""

from patchtrail_agent.context.prompt import build_prompt
from patchtrail_agent.loop import Goal, run_model_loop
from patchtrail_agent.tools.submissions import SubmitAnalysis
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_contracts.artifacts import Analysis
from patchtrail_contracts.events import Analyzed
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Handler, Job


async def analyze(job: Job) -> Analyzed:
    issue = await job.ledger.load(job.run.started.issue)
    toolbox = Toolbox(job)
    needed_proof = any(isinstance(r.event, Analyzed) and r.event.needs_proof for r in job.history)

    async def accept(submitted: SubmitAnalysis, _: str) -> Analyzed:
        if not any(criterion.strip() for criterion in submitted.criteria):
            raise Rejected("give at least one success criterion")
        analysis = Analysis(
            kind=submitted.kind,
            phenomenon=submitted.symptom or issue.title,
            trigger=submitted.trigger,
            scope=submitted.scope,
            success_criteria=submitted.criteria,
            risk_level=submitted.risk,
            constraints=submitted.constraints,
            missing_information=submitted.unknowns,
            language=submitted.language,
            notes=submitted.notes,
            read=tuple(toolbox.read),
        )
        analyzed = Analyzed(job.ledger.keep(analysis), submitted.kind, analysis.risk_level)
        # Otherwise a failed attempt could shed its red test by calling the issue a refactor.
        # The repair of a test has a red test of its own.
        if needed_proof and not (analyzed.needs_proof or analyzed.kind == "test_repair"):
            raise Rejected("this issue changes behaviour, so its kind is bug or feature")
        return analyzed

    return await run_model_loop(job, await build_prompt(job), toolbox, Goal(SubmitAnalysis, accept))


HANDLERS: dict[Stage, Handler] = {Stage.ANALYZE: analyze}

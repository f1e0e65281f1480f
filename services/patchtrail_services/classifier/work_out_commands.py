"""Where detection has failed, a model works out the project's commands. It is not shown the issue."""

import asyncio
from functools import partial

from patchtrail_agent.context.prompt import read_prompt, section
from patchtrail_agent.context.workspace_reader import shortened
from patchtrail_agent.loop import Goal, run_model_loop
from patchtrail_agent.messages import StagePrompt
from patchtrail_agent.tools.schemas import SETUP_SCHEMAS, Read, Run
from patchtrail_agent.tools.submissions import SubmitCommands
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_contracts.base import Value
from patchtrail_contracts.failure import Failure
from patchtrail_contracts.sandbox import Command, Recipe
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_testing.detect_command import Project, project_of
from patchtrail_testing.ids import EVERYTHING
from patchtrail_testing.preparation import worked_out
from patchtrail_testing.preparation.environments import EnvironmentSearch
from patchtrail_testing.preparation.smoke_run import tried
from patchtrail_testing.preparation.worked_out import Commands
from patchtrail_testing.recipes.workflows import test_jobs
from patchtrail_testing.runners import Runner

_RUN_S = 900
_LONGEST = 6000


class _SetupTools(Toolbox):
    """There is no working environment yet, so commands run as a setup does, and nothing of them is kept."""

    async def use(self, call: Value, step: str) -> str:
        if isinstance(call, Read) and not call.grep:
            return await super().use(call, step)
        if not isinstance(call, Run):
            raise Rejected("this stage can only read a file or a folder, and run a command")
        self.has_news = True
        run = self._job.run
        environment = run.environment.following(Recipe()).replace(checkout=None)
        outcome = await self._job.execute(
            step, Command(run.workspace.base, environment, call.command, _RUN_S, online=True)
        )
        return f"Exit status {outcome.exit_status}.\n{shortened(outcome.output, _LONGEST)}"


async def work_out_commands(job: Job, failure: Failure, detail: str) -> Commands | None:
    """Commands that were seen to work, and are now remembered. None leaves the first failure to a person."""
    project = await project_of(job)
    given = job.run.settings.test
    detected = await asyncio.to_thread(lambda: {EVERYTHING: project.runner(given)} if given else project.suites())

    async def accept(submitted: SubmitCommands, step: str) -> Commands:
        commands = Commands(submitted.setup, submitted.build, "" if given else submitted.test)
        suites = await asyncio.to_thread(_suites, project, commands.test) if commands.test else detected
        if not suites:
            raise Rejected("no test command was detected, so give `test`")
        try:
            await EnvironmentSearch(job, (), partial(tried, job, project, suites), step).attempt(commands.recipe(job))
        except StageFailure as refusal:
            if refusal.stop_reason:
                raise
            raise Rejected(str(refusal), f"\n{shortened(refusal.detail, _LONGEST)}") from None
        return commands

    tools = _SetupTools(job)
    facts = [
        section("At the root", " ".join(await tools.reader.listing(""))[:_LONGEST]),
        section("Detected test commands", *(runner.command for runner in detected.values())),
        section(
            "The CI's test jobs", shortened("\n\n".join(await asyncio.to_thread(test_jobs, project.files)), _LONGEST)
        ),
        section("What failed", failure.reason, shortened(detail, _LONGEST)),
    ]
    prompt = StagePrompt(read_prompt(__package__, "work_out_commands.md"), (), "\n\n".join(filter(None, facts)))
    try:
        commands = await run_model_loop(job, prompt, tools, Goal(SubmitCommands, accept, tools=SETUP_SCHEMAS))
    except StageFailure:
        return None
    await worked_out.remember(job, commands)
    return commands


def _suites(project: Project, command: str) -> dict[str, Runner]:
    runner = project.runner(command)
    if runner.start and runner.call.operands(runner.start, runner.valued):
        raise Rejected("`test` names tests or folders; leave those out, so that it runs the whole suite")
    return {EVERYTHING: runner}

"""The planner turns a diagnosis into a graph of edits. Testing and review belong to the route, not the plan."""

import posixpath
from typing import get_args

from patchtrail_agent.context.challenged_patch import challenged_patch
from patchtrail_agent.context.last_attempt import last_attempt
from patchtrail_agent.context.prompt import build_prompt
from patchtrail_agent.editing.scope import goes_with_any_change
from patchtrail_agent.loop import Goal, run_model_loop
from patchtrail_agent.tools.submissions import Node, SubmitPlan
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_contracts.artifacts import Plan, Risk, TaskNode
from patchtrail_contracts.events import Analyzed, Diagnosed, Planned
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Handler, Job
from patchtrail_services.planner.graph import BadPlan, ordered

MOST_SMALL_FIX_FILES = 3


async def plan(job: Job) -> Planned:
    """A small fix is one node, by rule. A model plans the rest."""

    async def accept(submitted: SubmitPlan, _: str = "") -> Planned:
        nodes = tuple(_task_node(number, node) for number, node in enumerate(submitted.nodes, 1))
        try:
            order = ordered(nodes)
        except BadPlan as error:
            raise Rejected(str(error)) from None
        title = " ".join(job.redact(submitted.title).split())
        if not title:
            raise Rejected("give a title")
        return Planned(job.ledger.keep(Plan(title, nodes, submitted.notes)), order)

    if kept := await challenged_patch(job):
        return await accept(_as_one_node(kept.plan))
    if small := await _one_node(job):
        return await accept(small)
    return await run_model_loop(
        job, await build_prompt(job, await last_attempt(job)), Toolbox(job), Goal(SubmitPlan, accept)
    )


async def _one_node(job: Job) -> SubmitPlan | None:
    """Only where analysis and diagnosis see no high risk, and nothing since gives cause to think again."""
    analysis = await job.ledger.load(job.run.result(Analyzed).analysis)
    diagnosis = await job.ledger.load(job.run.result(Diagnosed).diagnosis)
    if not (fix := diagnosis.small_fix) or analysis.risk_level == "high":
        return None
    # What the trial fix has done already needs no planning.
    untried = set(fix.files) - {change.path for change in diagnosis.trial}
    if sum(not goes_with_any_change(path) for path in untried) > MOST_SMALL_FIX_FILES:
        return None
    # A child's history lacks the plans that its parent went on to make.
    if job.run.guidance or job.run.started.parent:
        return None
    diagnosed = job.run.results[Stage.DIAGNOSE, None].seq
    for record in job.history:
        if isinstance(record.event, Planned):
            earlier = [(node.files, node.risk) for node in (await job.ledger.load(record.event.plan)).nodes]
            if record.seq > diagnosed or earlier != [(fix.files, fix.risk)]:
                return None
    return SubmitPlan(fix.title, (Node(fix.title, fix.files, " ".join(analysis.success_criteria), fix.risk),))


def _as_one_node(earlier: Plan) -> SubmitPlan:
    """One coder mends a patch that the challenger broke, however many wrote it."""
    nodes = earlier.nodes
    files = tuple(dict.fromkeys(path for node in nodes for path in node.files))
    criteria = " ".join(criterion for node in nodes for criterion in node.success_criteria)
    risk = max((node.risk for node in nodes), key=get_args(Risk).index)
    check = " && ".join(f"({node.check}\n)" for node in nodes if node.check)
    node = Node(" ".join(node.output for node in nodes), files, criteria, risk, check=check)
    return SubmitPlan(earlier.title, (node,), earlier.notes)


def _task_node(number: int, node: Node) -> TaskNode:
    after = tuple(f"T{other}" for other in node.after)
    return TaskNode(
        id=f"T{number}",
        input=" and ".join(["the diagnosis", *(f"the patch of {other}" for other in after)]),
        output=node.change,
        files=tuple(posixpath.normpath(path) for path in node.files),
        success_criteria=(node.done_when,),
        risk=node.risk,
        depends_on=after,
        check=node.check,
    )


HANDLERS: dict[Stage, Handler] = {Stage.PLAN: plan}

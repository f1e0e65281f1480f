"""The planner turns a diagnosis into a graph of edits. Testing and review belong to the route, not the plan."""

import posixpath

from patchtrail_contracts.events import Planned
from patchtrail_contracts.reasoning import Plan, TaskNode
from patchtrail_contracts.stages import Stage
from patchtrail_services.planner.graph import BadPlan, ordered
from patchtrail_services.shared.job import Handler, Job
from patchtrail_services.shared.model.briefing import brief, failed_attempt
from patchtrail_services.shared.model.loop import Goal, converse
from patchtrail_services.shared.model.schemas import Node, SubmitPlan
from patchtrail_services.shared.model.tools import Rejected, Toolbox


async def plan(job: Job) -> Planned:
    async def accept(submitted: SubmitPlan, _: str) -> Planned:
        nodes = tuple(_task_node(number, node) for number, node in enumerate(submitted.nodes, 1))
        try:
            order = ordered(nodes)
        except BadPlan as error:
            raise Rejected(str(error)) from None
        title = " ".join(job.redact(submitted.title).split())
        if not title:
            raise Rejected("give a title")
        return Planned(job.ledger.keep(Plan(title, nodes)), order)

    return await converse(job, await brief(job, await failed_attempt(job)), Toolbox(job), Goal(SubmitPlan, accept))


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
    )


HANDLERS: dict[Stage, Handler] = {Stage.PLAN: plan}

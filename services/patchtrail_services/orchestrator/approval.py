"""High-risk work waits for a person's approval before any of it is coded."""

from patchtrail_contracts import events as e
from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.run import Run


def approval_to_ask(run: Run) -> e.Asked | None:
    nodes = [node for node in run.result(e.Planned).nodes if node.id not in run.approved]
    if run.result(e.Analyzed).risk == "high":
        service, why = "analyzer", "The analysis of the issue calls this high-risk work."
    elif run.result(e.Diagnosed).risk == "high":
        service, why = "diagnoser", "The diagnosis calls this high-risk work."
    elif risky := [node for node in nodes if node.risk == "high"]:
        service, why, nodes = "planner", f"The plan has high-risk steps ({', '.join(n.id for n in risky)}).", risky
    elif run.owes_approval:
        service, why = "planner", "This plan takes the place of a high-risk one that was not approved."
    else:
        return None
    question = f"{why} Nothing is coded until you approve the plan; or say what to do instead."
    failure = Failure(service, question, FailureClass.PERMISSION)
    return e.Asked(failure, approval=tuple(node.id for node in nodes)) if nodes else None

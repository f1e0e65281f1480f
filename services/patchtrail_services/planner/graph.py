"""Checks a task graph, and works out the order that its nodes must keep."""

from graphlib import CycleError, TopologicalSorter

from patchtrail_contracts.artifacts import TaskNode
from patchtrail_contracts.events import NodeOrder

MOST_NODES = 12


class BadPlan(Exception):
    pass


def ordered(nodes: tuple[TaskNode, ...]) -> tuple[NodeOrder, ...]:
    """Nodes in an order that can run. Each also waits for the earlier ones that share a file with it."""
    by_id = {node.id: node for node in nodes}
    if not 0 < len(nodes) <= MOST_NODES:
        raise BadPlan(f"a plan has from 1 to {MOST_NODES} nodes")
    for node in nodes:
        if not node.files or not any(criterion.strip() for criterion in node.success_criteria):
            raise BadPlan(f"node {node.id} needs files and a success criterion")
        if unknown := set(node.depends_on) - by_id.keys():
            raise BadPlan(f"node {node.id} waits for {', '.join(sorted(unknown))}, which is not in the plan")
    try:
        order = list(TopologicalSorter({node.id: node.depends_on for node in nodes}).static_order())
    except CycleError as cycle:
        raise BadPlan(f"these nodes wait for each other: {' -> '.join(cycle.args[1])}") from None
    result = []
    for position, node in enumerate(by_id[name] for name in order):
        sharing = [earlier for earlier in order[:position] if set(by_id[earlier].files) & set(node.files)]
        result.append(NodeOrder(node.id, tuple(dict.fromkeys([*node.depends_on, *sharing])), node.risk))
    return tuple(result)

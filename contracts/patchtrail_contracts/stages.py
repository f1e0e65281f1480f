"""The stages of a run, the service that owns each, and the bus subjects that reach them."""

from enum import StrEnum
from typing import Self


class Stage(StrEnum):
    # Each stage's name, and the service that owns it.
    AUTHORIZE = "authorize", "publisher"
    PREPARE = "prepare", "tester"
    ANALYZE = "analyze", "analyzer"
    RECALL = "recall", "memory"
    SEARCH = "search", "search"
    UNDERSTAND = "understand", "understanding"
    DIAGNOSE = "diagnose", "diagnoser"
    FREEZE = "freeze", "patcher"
    PLAN = "plan", "planner"
    CODE = "code", "coder"
    PATCH = "patch", "patcher"
    SELECT = "select", "tester"
    TEST = "test", "tester"
    COMPARE = "compare", "tester"
    REVIEW = "review", "reviewer"
    DESCRIBE = "describe", "pr-builder"
    EVALUATE = "evaluate", "evaluator"
    PUBLISH = "publish", "publisher"
    # Off the straight route.
    CLASSIFY = "classify", "classifier"
    REVERT = "revert", "patcher"
    WRITE = "write", "publisher"
    FINALIZE = "finalize", "finalizer"

    service: str

    def __new__(cls, name: str, service: str = "") -> Self:
        stage = str.__new__(cls, name)
        stage._value_, stage.service = name, service
        return stage


_ORDER = list(Stage)
#: Where a child can start. Earlier stages check the present (a token, an environment), so every child redoes them.
FORK_POINTS = tuple(_ORDER[_ORDER.index(Stage.ANALYZE) : _ORDER.index(Stage.PUBLISH)])

ORCHESTRATOR = "orchestrator"
SERVICES = (ORCHESTRATOR, *dict.fromkeys(stage.service for stage in Stage))
MODEL_SERVICES = ("analyzer", "diagnoser", "planner", "coder", "reviewer", "classifier")

STREAM = "PATCHTRAIL"


def subject(service: str) -> str:
    """One subject and one durable consumer per service. No run ids: they would become metric labels."""
    return f"patchtrail.{service}"

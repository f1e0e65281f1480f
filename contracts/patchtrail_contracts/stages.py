"""The stages of a run, the service that owns each, and the bus subjects that reach them."""

from enum import StrEnum


class Stage(StrEnum):
    AUTHORIZE = "authorize"
    PREPARE = "prepare"
    ANALYZE = "analyze"
    RECALL = "recall"
    SEARCH = "search"
    UNDERSTAND = "understand"
    DIAGNOSE = "diagnose"
    FREEZE = "freeze"
    PLAN = "plan"
    CODE = "code"
    PATCH = "patch"
    SELECT = "select"
    TEST = "test"
    COMPARE = "compare"
    REVIEW = "review"
    DESCRIBE = "describe"
    EVALUATE = "evaluate"
    PUBLISH = "publish"
    # Off the straight route.
    CLASSIFY = "classify"
    REVERT = "revert"
    WRITE = "write"
    FINALIZE = "finalize"

    @property
    def service(self) -> str:
        return OWNERS[self]


OWNERS = {
    Stage.AUTHORIZE: "publisher",
    Stage.PREPARE: "tester",
    Stage.ANALYZE: "analyzer",
    Stage.RECALL: "memory",
    Stage.SEARCH: "search",
    Stage.UNDERSTAND: "understanding",
    Stage.DIAGNOSE: "diagnoser",
    Stage.FREEZE: "patcher",
    Stage.PLAN: "planner",
    Stage.CODE: "coder",
    Stage.PATCH: "patcher",
    Stage.SELECT: "tester",
    Stage.TEST: "tester",
    Stage.COMPARE: "tester",
    Stage.REVIEW: "reviewer",
    Stage.DESCRIBE: "pr-builder",
    Stage.EVALUATE: "evaluator",
    Stage.PUBLISH: "publisher",
    Stage.CLASSIFY: "classifier",
    Stage.REVERT: "patcher",
    Stage.WRITE: "publisher",
    Stage.FINALIZE: "finalizer",
}

_ORDER = list(Stage)
#: Where a child can start. Earlier stages check the present (a token, an environment), so every child redoes them.
FORK_POINTS = tuple(_ORDER[_ORDER.index(Stage.ANALYZE) : _ORDER.index(Stage.PUBLISH)])

ORCHESTRATOR = "orchestrator"
SERVICES = (ORCHESTRATOR, *dict.fromkeys(OWNERS.values()))
MODEL_SERVICES = ("analyzer", "diagnoser", "planner", "coder", "reviewer", "classifier")

STREAM = "PATCHTRAIL"


def subject(service: str) -> str:
    """One subject and one durable consumer per service. No run ids: they would become metric labels."""
    return f"patchtrail.{service}"

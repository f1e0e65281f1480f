"""The stages of a run and the services that own them. This table is the one place where a service is declared."""

from enum import Enum, StrEnum, auto
from typing import Self


class Needs(Enum):
    """What a stage uses besides the ledger. It decides which secrets and addresses its service is given."""

    NOTHING = auto()
    SANDBOX = auto()
    #: A model's tools run commands, so this includes the sandbox.
    MODEL = auto()


class Stage(StrEnum):
    # Each stage's name, the service that owns it, and what it needs.
    AUTHORIZE = "authorize", "publisher"
    PREPARE = "prepare", "tester", Needs.SANDBOX
    ANALYZE = "analyze", "analyzer", Needs.MODEL
    RECALL = "recall", "memory"
    SEARCH = "search", "search"
    UNDERSTAND = "understand", "understanding"
    DIAGNOSE = "diagnose", "diagnoser", Needs.MODEL
    FREEZE = "freeze", "patcher", Needs.SANDBOX
    PLAN = "plan", "planner", Needs.MODEL
    CODE = "code", "coder", Needs.MODEL
    PATCH = "patch", "patcher", Needs.SANDBOX
    SELECT = "select", "tester", Needs.SANDBOX
    TEST = "test", "tester", Needs.SANDBOX
    COMPARE = "compare", "tester", Needs.SANDBOX
    CHALLENGE = "challenge", "challenger", Needs.MODEL
    WEIGH = "weigh", "challenger", Needs.MODEL
    REVIEW = "review", "reviewer", Needs.MODEL
    DESCRIBE = "describe", "pr-builder", Needs.SANDBOX
    EVALUATE = "evaluate", "evaluator"
    PUBLISH = "publish", "publisher", Needs.SANDBOX
    # Off the straight route.
    CLASSIFY = "classify", "classifier", Needs.MODEL
    REVERT = "revert", "patcher"
    WRITE = "write", "publisher"
    FINALIZE = "finalize", "finalizer"

    service: str
    needs: Needs

    def __new__(cls, name: str, service: str = "", needs: Needs = Needs.NOTHING) -> Self:
        stage = str.__new__(cls, name)
        stage._value_, stage.service, stage.needs = name, service, needs
        return stage


_ORDER = list(Stage)
#: Where a child can start. Earlier stages check the present (a token, an environment), so every child redoes them.
FORK_POINTS = tuple(_ORDER[_ORDER.index(Stage.ANALYZE) : _ORDER.index(Stage.PUBLISH)])

ORCHESTRATOR = "orchestrator"
SERVICES = (ORCHESTRATOR, *dict.fromkeys(stage.service for stage in Stage))
MODEL_SERVICES = tuple(dict.fromkeys(stage.service for stage in Stage if stage.needs is Needs.MODEL))
SANDBOX_SERVICES = tuple(dict.fromkeys(stage.service for stage in Stage if stage.needs is not Needs.NOTHING))

STREAM = "PATCHTRAIL"


def subject(service: str) -> str:
    """One subject and one durable consumer per service. No run ids: they would become metric labels."""
    return f"patchtrail.{service}"

"""How the publisher ends a run that no retry could deliver."""

from patchtrail_contracts.failure import FailureClass
from patchtrail_runtime.job import StageFailure


def fatal_failure(reason: str) -> StageFailure:
    return StageFailure(reason, FailureClass.ENVIRONMENT, stop_reason="error", retryable=False)

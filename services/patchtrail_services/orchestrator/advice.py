"""The reason of a run that failed ends with what to do next."""

import math

from patchtrail_contracts import events as e
from patchtrail_contracts.failure import activity
from patchtrail_contracts.run import Run, RunKind
from patchtrail_contracts.stages import Stage

_CHECK_AGAIN = "Once that is put right, run the same command again."


def with_next_step(run: Run, stopped: e.Stopped, stage: Stage, result: e.Result) -> e.Stopped:
    """For a run that `result` ends at once."""
    if isinstance(result, e.StageFailed) and not result.retryable:
        return stopped
    retry, budget = f"patchtrail retry {run.id}", run.settings.budget_usd
    if run.kind is not RunKind.FIX:
        return _extended(stopped, _CHECK_AGAIN)
    if stopped.stop_reason == "error":
        return _extended(
            stopped,
            f"The run stopped while {activity(stage)}. Once that is put right, `{retry}` goes on from there.",
        )
    if budget and run.usage.cost_usd >= budget:
        return _extended(stopped, f"`{retry} --budget {math.ceil(2 * budget)}` goes on from there.")
    return _extended(stopped, f"`{retry}` goes on from there, with the limit counted anew.")


def out_of_attempts(run: Run, stopped: e.Stopped) -> e.Stopped:
    return _extended(
        stopped,
        f"That was attempt {run.attempt}, the last one allowed (max_iterations). "
        f"`patchtrail retry {run.id}` tries again, knowing what failed.",
    )


def refused(stopped: e.Stopped) -> e.Stopped:
    return _extended(stopped, _CHECK_AGAIN)


def start_again(run: Run, stopped: e.Stopped) -> e.Stopped:
    """For a fault in Patchtrail itself, which a retry would meet again."""
    return _extended(stopped, f"Start a new run, and report this with the file from `patchtrail export {run.id} FILE`.")


def _extended(stopped: e.Stopped, advice: str) -> e.Stopped:
    if not stopped.failure:
        return stopped
    reason = stopped.failure.reason.rstrip()
    stop = "" if reason.endswith((".", "?", "!", "…", "。")) else "."
    return stopped.replace(failure=stopped.failure.replace(reason=f"{reason}{stop} {advice}"))

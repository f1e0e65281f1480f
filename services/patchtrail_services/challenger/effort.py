"""What each value of the setting `challenge` buys."""

from typing import NamedTuple

from patchtrail_runtime.job import Job


class Effort(NamedTuple):
    #: The replies that the model is asked to keep to.
    replies: int
    #: In a fix, how often new findings may send the patch back.
    rounds: int
    #: The test runs that the leads may take, and their time in all.
    mutants: int
    mutation_s: float


EFFORTS = {"low": Effort(3, 1, 0, 0), "medium": Effort(6, 2, 8, 20), "high": Effort(20, 3, 30, 120)}


def effort_of(job: Job) -> Effort:
    """A review is asked for by name, so `off` does not stop one."""
    return EFFORTS.get(job.run.settings.challenge, EFFORTS["medium"])

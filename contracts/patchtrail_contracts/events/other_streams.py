"""Events of the streams that are not runs."""

from patchtrail_contracts.artifacts import MemoryKind, Note
from patchtrail_contracts.base import Event, Ref
from patchtrail_contracts.sandbox import Recipe
from patchtrail_contracts.test_results import ShardRuns

# A repository's memory.


class Remembered(Event):
    kind: MemoryKind
    note: Ref[Note]
    paths: tuple[str, ...] = ()
    run: str | None = None


class Forgotten(Event):
    #: The sequence number of the entry.
    entry: int


# What the tester keeps between runs.


class BaseTested(Event):
    """A run of these test files on a base, in the environment that the stream stands for."""

    files: tuple[str, ...]
    runs: Ref[ShardRuns]


class RecipeWorked(Event):
    """Of the detected recipes that the stream stands for, this one worked after others had failed."""

    recipe: Recipe


class TestsTimed(Event):
    #: By test file.
    seconds: dict[str, float]
    #: What each run of the test command takes besides.
    startup_s: float = 0
    #: Whether a test was seen to fail in a shard and pass in the whole suite.
    needs_order: bool = False


# The runs of one issue or pull request on a forge.


class ThreadOpened(Event):
    pass


class RunLinked(Event):
    """Keyed by the run's id when the run begins, and by a notice's id when that notice went to it."""

    run: str


# What the operator of a shared gateway has decided.


class TokenIssued(Event):
    name: str
    #: The token's SHA-256.
    hash: str
    read_only: bool


class TokenRevoked(Event):
    hash: str


class DailyBudgetSet(Event):
    usd: float | None

"""Artifacts of the tester. Every result in them comes from execution."""

from typing import Literal

from patchtrail_contracts.base import Artifact, Blob, Value
from patchtrail_contracts.failure import Failure
from patchtrail_contracts.lint_results import LintResult
from patchtrail_contracts.sandbox import Environment, Limit

TestStatus = Literal["passed", "failed", "error", "skipped"]


class TestSetup(Artifact):
    """How this project's tests are run."""

    command: str
    runner: str
    environment: Environment
    #: A line for a model or a person on how to name tests to this runner.
    naming: str = ""
    #: Whether the command takes the selected tests. If not, it runs as written.
    selects: bool = True
    #: Stands for the toolchain and the installed packages. Results are reused only while it stays the same.
    fingerprint: str = ""
    #: A monorepo's other suites, by folder. A test belongs to the nearest one that can run it.
    nested: "dict[str, TestSetup]" = {}
    #: Whether splitting this suite by file is exact and gains time, which it does not if it is parallel by itself.
    shardable: bool = False


class TestCase(Value):
    id: str
    status: TestStatus
    seconds: float = 0
    message: str = ""
    #: The id is a file or a folder that could not be loaded, collected or compiled, so its tests did not run.
    load_error: bool = False


class TestRun(Value):
    """One command in one fresh sandbox."""

    command: str
    exit_status: int
    cases: tuple[TestCase, ...]
    log: Blob
    seconds: float
    limit: Limit | None = None
    refused: str | None = None
    #: The command failed before any test reported, so each target is listed as an error.
    aborted: bool = False
    #: The command has a coverage threshold, which this run did not apply.
    waived_threshold: bool = False
    #: The watched variables that the tests left changed, each with the tests among which that happened.
    left_state: dict[str, tuple[str, ...]] = {}
    #: For the run of a lint, format or type check on the patch.
    lint: LintResult | None = None


class Selection(Artifact):
    """The whole suite, split into shards that any tester may take."""

    #: The test files of each shard.
    shards: dict[str, tuple[str, ...]]
    #: The test files that the change seems to reach, likeliest first, each with the reason.
    reasons: dict[str, str] = {}
    #: The shard that runs all that no other names. None in the first release, which selected a part of the suite.
    remainder: str | None = None
    #: How long each test file should take, and whether that was measured or is a guess.
    seconds: dict[str, float] = {}
    is_timed: bool = False
    #: For a long suite that must run unsharded, the files that get a chance to refuse the patch before it.
    tried_first: tuple[str, ...] = ()
    #: Test files that may import one that the patch changes.
    importers: tuple[str, ...] = ()
    #: The shards that run a slice of one long file: which slice, from 0, and of how many.
    slices: dict[str, tuple[int, int]] = {}
    #: If set, the first try is of the few tests in its files that use these names, which the change reaches.
    naming: tuple[str, ...] = ()
    #: The modules in which shards look for state that one test leaves to another.
    watched: tuple[str, ...] = ()
    #: How long the other shards wait for the first one.
    head_start_s: float = 0
    #: Only the first release wrote these three.
    left_out: int = 0
    lint: dict[str, TestRun] = {}
    too_slow: tuple[str, ...] = ()


class ShardOutcome(Value):
    """What one shard's runs show. A set that TestReport also has means the same here."""

    fixed: frozenset[str] = frozenset()
    broken: frozenset[str] = frozenset()
    still_red: frozenset[str] = frozenset()
    failing_on_base: frozenset[str] = frozenset()
    flaky: frozenset[str] = frozenset()
    changed_expectations: frozenset[str] = frozenset()
    allowed: frozenset[str] = frozenset()
    too_slow: frozenset[str] = frozenset()
    follow_dependencies: frozenset[str] = frozenset()
    #: Regressions that the patch's own form of the suite no longer has.
    removed: frozenset[str] = frozenset()
    #: Regressions that may come from sharding, and so are left to the unsharded suite.
    unexplained: frozenset[str] = frozenset()
    #: A refusal that no single test is to blame for.
    failure: Failure | None = None

    def __or__(self, other: "ShardOutcome") -> "ShardOutcome":
        sets = {
            name: getattr(self, name) | getattr(other, name) for name in self.__struct_fields__ if name != "failure"
        }
        return self.replace(**sets, failure=self.failure or other.failure)

    @property
    def refuses(self) -> bool:
        return bool(self.broken or self.still_red or self.failure)

    @property
    def excused(self) -> frozenset[str]:
        return self.flaky | self.changed_expectations | self.allowed | self.follow_dependencies


class ShardRuns(Artifact):
    """One shard's runs, by a short label such as `base` or `patched`."""

    runs: dict[str, TestRun]
    findings: ShardOutcome | None = None


class Hunk(Value):
    path: str
    start: int
    diff: str


class TestReport(Artifact):
    """The patch against the base. The lists hold test ids."""

    ran: tuple[str, ...]
    fixed: tuple[str, ...]
    broken: tuple[str, ...]
    failing_on_base: tuple[str, ...]
    flaky: tuple[str, ...] = ()
    #: Frozen or new tests that did not pass on the patch.
    still_red: tuple[str, ...] = ()
    #: Existing tests that the patch turns red, and whose new form is red on the base and green on the patch.
    changed_expectations: tuple[str, ...] = ()
    #: Hunks that can be undone without any new test noticing.
    unproven_hunks: tuple[Hunk, ...] = ()
    #: Only the first release, which selected a part of the suite, left any out.
    test_files_left_out: int = 0
    #: Test files that the suite's time budget did not last for.
    too_slow: tuple[str, ...] = ()
    #: Hunks that the time budget left untried.
    hunks_not_tried: int = 0
    #: Every run behind this report, by a label that is safe as a file name.
    runs: dict[str, TestRun] = {}
    #: Test files that load on neither side, and those that are too slow.
    not_run: tuple[str, ...] = ()
    #: Tests that skip themselves on both sides.
    skipped: tuple[str, ...] = ()
    #: Tests of the base that the patch deletes or skips, as a person allowed.
    allowed: tuple[str, ...] = ()
    #: Whether a refusal stopped the tests that were still to run.
    ended_early: bool = False
    #: Whether the shards' results were set aside for those of the unsharded suite, which have the plain labels.
    redone_unsharded: bool = False
    #: A refactor's tests that only follow its new names, and so expect what they did.
    follow_renames: tuple[str, ...] = ()
    #: Tests whose old form loads only on the base's dependencies and passes there, and whose new form passes.
    follow_dependencies: tuple[str, ...] = ()
    #: Wrong or flaky tests that the patch repairs, and how many runs in a row they passed.
    repaired: tuple[str, ...] = ()
    passes_in_a_row: int = 0
    #: Where the work is to add tests: those tests, and the breaks made on purpose that they did and did not notice.
    new_tests: tuple[str, ...] = ()
    breaks_noticed: tuple[Hunk, ...] = ()
    breaks_missed: tuple[Hunk, ...] = ()

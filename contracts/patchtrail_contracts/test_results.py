"""Artifacts of the tester. Every result in them comes from execution."""

from typing import Literal

from patchtrail_contracts.base import Artifact, Blob, Value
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
    #: For the run of a lint, format or type check on the patch.
    lint: LintResult | None = None
    #: Of the probes that were reached, if the code had any.
    marks: tuple[str, ...] = ()


class Selection(Artifact):
    """The tests that a patch can affect, split into shards that any tester may take."""

    shards: dict[str, tuple[str, ...]]
    #: Why each target was chosen.
    reasons: dict[str, str] = {}
    #: How many test files were left out.
    left_out: int = 0
    #: The linter on the patch and, if that failed, on the base.
    lint: dict[str, TestRun] = {}
    #: Test files that the change may reach, and that do not fit in the time budget on the base.
    too_slow: tuple[str, ...] = ()


class ShardRuns(Artifact):
    """One shard's runs, by a short label such as `base` or `patched`."""

    runs: dict[str, TestRun]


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
    test_files_left_out: int = 0
    #: Test files that the change may reach, and that ran in part or not at all, for lack of time.
    too_slow: tuple[str, ...] = ()
    #: Hunks that the time budget left untried.
    hunks_not_tried: int = 0
    #: Every run behind this report, by a label that is safe as a file name.
    runs: dict[str, TestRun] = {}

"""What came of trying to break a patch. Every finding was run on both sides by the platform."""

from typing import Literal

from patchtrail_contracts.artifacts import Diagnosis
from patchtrail_contracts.base import Artifact, Blob, Ref, Value
from patchtrail_contracts.workspace import FileChange

Ruling = Literal["matters", "harmless", "intended"]


class Finding(Value):
    """A regression is green on the base and red on the patch. A gap is red on both."""

    kind: Literal["regression", "gap"]
    summary: str
    #: The line at fault, as the patch has it.
    path: str
    line: int
    #: The input, as a command, and what it printed on the base and on the patch.
    command: str
    before: str
    after: str
    #: The test's code. Where there is no `test_path`, the command itself is the test.
    test: str
    test_path: str = ""
    #: The test that it follows in that file, the whole file with it, and the ids that fail.
    test_follows: str = ""
    test_file: Blob | None = None
    test_ids: tuple[str, ...] = ()
    #: For a gap, the words of the issue that it rests on.
    quote: str = ""
    #: The second opinion and its reason; None until it is given.
    ruling: Ruling | None = None
    reason: str = ""


class Challenge(Artifact):
    #: The challenger's own account of what it tried.
    tried: str
    findings: tuple[Finding, ...] = ()
    #: Findings that mattered in an earlier patch of this run, and whose tests now pass.
    mended: tuple[Finding, ...] = ()
    #: What became of the attack on this very patch. Earlier findings are run again in any case.
    attack: Literal["finished", "unfinished", "no_rounds_left", "only_prose"] = "finished"
    #: The tests of the findings that matter, as changes to the patched files.
    tests: tuple[FileChange, ...] = ()
    #: If the patch goes back to the coder, the diagnosis with those tests among its frozen ones.
    extended: Ref[Diagnosis] | None = None

    @property
    def serious(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.ruling == "matters")

    @property
    def differences(self) -> tuple[Finding, ...]:
        """What else changes, and was found to be asked for or harmless."""
        return tuple(finding for finding in self.findings if finding.ruling in ("harmless", "intended"))

"""Puts the tests of findings into the project's test files."""

from collections.abc import Iterable

from patchtrail_agent.context.prompt import frozen_tests
from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader
from patchtrail_agent.editing import Drafts, EditRefused
from patchtrail_agent.tools.insertion import insertion_point
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.challenge import Finding
from patchtrail_contracts.workspace import FileChange
from patchtrail_runtime.job import Job


def refusal(job: Job, path: str) -> str | None:
    """Why no test can go into this file. In a fix the file is frozen with the test, so it must not be the coder's."""
    if not is_runnable_test(path):
        return "the project's runner would not take it for a test file"
    coded = () if job.run.is_check else frozen_tests(job).changes_to(job.run.workspace)
    return "the patch changes it, so choose another file" if any(it.path == path for it in coded) else None


async def with_tests(job: Job, findings: Iterable[Finding]) -> tuple[FileChange, ...]:
    """The changes that add these findings' tests to the patch. Raises Rejected."""
    workspace = job.run.workspace
    drafts = Drafts(job.trees, workspace, protected=job.run.settings.protected, allowed=lambda it: refusal(job, it))
    existing = await job.trees.modes(workspace)
    for finding in findings:
        path, text, reader = finding.test_path, f"{finding.test.rstrip()}\n", Reader(job.trees, drafts.workspace)
        try:
            if path not in await reader.paths():
                await drafts.create(path, text)
            elif path not in existing:
                raise Rejected(f"two findings make the file {path}; give each its own")
            elif finding.test_follows:
                await drafts.insert(path, *await insertion_point(reader, path, finding.test_follows, text))
            else:
                await drafts.insert(path, len(await reader.lines(path)), f"\n{text.rstrip()}")
        except (EditRefused, NoSuchPlace) as refused:
            raise Rejected(str(refused)) from None
    return drafts.changes

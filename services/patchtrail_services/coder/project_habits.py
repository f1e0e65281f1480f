"""What a coder must know of the project besides its code: how it keeps a changelog, and which checks it runs."""

import posixpath
import shlex
from collections.abc import Sequence

from patchtrail_agent.context.prompt import section
from patchtrail_agent.editing.scope import is_changelog, is_test_file
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_contracts.artifacts import Span
from patchtrail_contracts.events import Prepared
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing.lint import checks_of, lint, new_lint_errors
from patchtrail_testing.results import shortened

OPENING_LINES = 20
LONGEST_EXAMPLES = 1200
LONGEST_COMPLAINTS = 4000


async def changelog_section(job: Job, toolbox: Toolbox, files: Sequence[str]) -> str:
    """The changelog that is nearest to `files`, and what its last commits did to it."""
    paths = [path for path in await toolbox.reader.paths() if is_changelog(path) and not is_test_file(path)]
    if not (place := _nearest(paths, files)):
        return ""
    if place in paths:
        lines = await toolbox.reader.lines_to_show(Span(place, 1, OPENING_LINES), OPENING_LINES)
        shown = "" if place in files else await toolbox.reader.excerpt(place, lines)
    else:
        names = sorted(posixpath.basename(path) for path in paths if posixpath.dirname(path) == place)
        shown = f"Each entry is a file in {place}/, which has: {' '.join(names[-8:])}"
    kind = "M" if place in paths else "A"
    log = f"git log -2 --min-parents=1 --diff-filter={kind} -p -U2 --format='## %s' -- {shlex.quote(place)}"
    outcome = await toolbox.shell.search(
        "changelog", f"{log} | grep -Ev '^(diff|index|---|new file) '", job.run.workspace
    )
    history = "" if outcome.exit_status else f"Its last changes:\n{outcome.output[:LONGEST_EXAMPLES].rstrip()}"
    advice = "If it has no section for unreleased changes, start one, and invent no version number or date."
    return section("The changelog", shown, history, advice if place in paths else "")


def _nearest(paths: Sequence[str], files: Sequence[str]) -> str | None:
    """A file, or a folder of entries. Where a project has both, a tool writes the file from the folder."""
    places = {path if is_changelog(posixpath.basename(path)) else posixpath.dirname(path) for path in paths}

    def rank(place: str) -> tuple[bool, bool, int, int, str]:
        folder = posixpath.dirname(place)
        governs = any(file.startswith(f"{folder}/") for file in files)
        return place not in files, place in paths, -len(folder) * governs, place.count("/"), place

    return min(places, key=rank, default=None)


async def checks_line(job: Job) -> str:
    checks = [check for check in await checks_of(job, job.run.workspace) if not check.obstacle]
    names = ", ".join(dict.fromkeys(check.name for check in checks))
    return f"These checks run when you submit, and any that is not installed is skipped: {names}." if names else ""


class ProjectChecks:
    """Tells a coder of the complaints that the tester would refuse its patch for, while it can still mend them."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._told: set[Workspace] = set()

    async def require_quiet(self, step: str, workspace: Workspace) -> None:
        if workspace in self._told:
            return
        job = self._job
        setup = await job.ledger.load(job.run.result(Prepared).setup)
        runs = await lint(job, f"{step}/lint", setup.environment, workspace, formatted_later=True)
        if said := await new_lint_errors(job, runs):
            self._told.add(workspace)
            raise Rejected(
                "the project's checks have new complaints",
                ". Mend them. If formatting or another node's work will, submit again as it is.\n"
                + shortened(said, LONGEST_COMPLAINTS),
            )

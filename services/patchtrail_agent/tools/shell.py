"""A stage's shell. Each command gets a fresh sandbox, and /tmp is carried from one to the next as a value."""

import shlex

from patchtrail_agent.context.prompt import COMMAND_TIMEOUT_S, longest_timeout_s
from patchtrail_agent.editing import display
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_code.languages import FILES
from patchtrail_contracts.events import Prepared
from patchtrail_contracts.sandbox import TEMPORARY, WORKSPACE, Command, FileContent, Outcome, Recipe, Tracking
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing.command_line import Invocation

#: The characters of output that a model is shown at a time.
PAGE = 10_000
FAILED_BUILD = 1500
LARGEST_SCRATCH = 16 * 2**20
#: Linux takes no longer argument.
LONGEST_COMMAND = 100_000
_CACHES_AND_LOGS = (
    rf"{FILES.caches}|(^|/)(\.(cache|hypothesis|nox|nyc_output|gradle|turbo|next|benchmarks)|htmlcov)/"
    r"|(\.(log(\.\d+)?|pid|orig|rej|bak|swp|tmp|tsbuildinfo|prof)|~)$"
    r"|(^|/)(\.coverage\.[^/]+|\.eslintcache|nohup\.out|coverage\.(xml|out)|lcov\.info|junit\.xml)$"
)


class Shell:
    def __init__(self, job: Job) -> None:
        self._job = job
        #: The files in /tmp, the longest unchanged first.
        self._scratch: dict[str, FileContent] = {}
        self._outputs = 0

    async def run(self, step: str, command: str, workspace: Workspace, timeout_s: float = 0) -> Outcome:
        """Runs a model's command. The outcome tells what it wrote."""
        asked = (await self._command(command, workspace, timeout_s)).replace(tracking=self._tracking)
        outcome = first = await self._job.execute(step, asked)
        # Half-done edits may break the build or the setup, and the model needs a shell to finish them.
        fallbacks = {"build": asked.environment.without_build(), "setup": asked.environment.following(Recipe())}
        for skipped, environment in fallbacks.items():
            if outcome.not_run:
                outcome = await self._job.execute(f"{step}/no-{skipped}", asked.replace(environment=environment))
                warning = f"Your edits break the project's {skipped}, so this ran without it. It said:"
                outcome = outcome.replace(output=f"{outcome.output}\n[{warning}]\n{first.output[-FAILED_BUILD:]}")
        for path, file in outcome.written.items():
            if path.startswith(f"{TEMPORARY}/"):
                self._keep(path.removeprefix(f"{TEMPORARY}/"), file)
        return outcome

    async def check(self, step: str, command: str, workspace: Workspace) -> Outcome:
        """Runs a command that a later stage may run again, so it sees no scratch files and leaves none."""
        return await self._job.execute(step, await self._command(command, workspace))

    async def fails(self, step: str, command: str, workspace: Workspace) -> bool:
        """Whether a check runs to its end, and answers no."""
        outcome = await self.check(step, command, workspace)
        return bool(outcome.exit_status) and not (outcome.limit or outcome.not_run)

    async def search(self, step: str, command: str, workspace: Workspace) -> Outcome:
        """Runs a command that only reads files, and so needs nothing installed or built."""
        asked = await self._command(command, workspace)
        tracking = self._tracking if TEMPORARY in command else None
        return await self._job.execute(
            step, asked.replace(environment=asked.environment.following(Recipe()), tracking=tracking)
        )

    def save(self, name: str, content: bytes) -> str:
        self._keep(name, FileContent(content))
        return f"{TEMPORARY}/{name}"

    def lines(self, path: str) -> list[str] | None:
        """Those of a scratch file."""
        file = self._scratch.get(path.removeprefix(f"{TEMPORARY}/")) if path.startswith(f"{TEMPORARY}/") else None
        return display(file.content).removesuffix("\n").split("\n") if file else None

    def describe(self, outcome: Outcome) -> str:
        return f"{_status_line(outcome)}\n{self.first_page(outcome.output)}".rstrip()

    def first_page(self, text: str) -> str:
        """The head and the tail, where errors and summaries are. The whole of a long text is saved."""
        if len(text) <= PAGE:
            return text
        self._outputs += 1
        path = self.save(f"output-{self._outputs}.txt", text.encode())
        head, tail = text[: PAGE // 2], text[-PAGE // 2 :]
        first, last = head.count("\n") + 1, text.count("\n") - tail.count("\n") + 1
        return f"{head}\n[… Left out: {path}:{first}-{last}. You can read or grep that file. …]\n{tail}"

    @property
    def _tracking(self) -> Tracking:
        return Tracking(self._scratch, _CACHES_AND_LOGS)

    async def _command(self, command: str, workspace: Workspace, timeout_s: float = 0) -> Command:
        if "\0" in command or len(command.encode()) > LONGEST_COMMAND:
            raise Rejected(f"a command cannot hold a NUL character, or more than {LONGEST_COMMAND} bytes")
        job = self._job
        setup = await job.ledger.load(job.run.result(Prepared).setup)
        tests = Invocation.parse(setup.command)
        lines = [
            # Tools then keep their own temporary files out of the scratch space.
            "export TMPDIR=/var/tmp PAGER=cat GIT_PAGER=cat",
            *(tests.prelude() if tests and tests.assignments else ()),
            f"cd {WORKSPACE}",
            f'exec "$(command -v bash || command -v sh)" -c {shlex.quote(command)}',
        ]
        limit = min(timeout_s, longest_timeout_s(job)) if timeout_s > 0 else COMMAND_TIMEOUT_S
        return Command(workspace, setup.environment, "\n".join(lines), limit)

    def _keep(self, name: str, file: FileContent | None) -> None:
        self._scratch.pop(name, None)
        if file:
            self._scratch[name] = file
            while sum(len(each.content) for each in self._scratch.values()) > LARGEST_SCRATCH:
                del self._scratch[next(iter(self._scratch))]


def _status_line(outcome: Outcome) -> str:
    notes = [f"exit {outcome.exit_status}"]
    notes += [f"stopped at the sandbox's {outcome.limit} limit after {outcome.seconds:.0f} s"] if outcome.limit else []
    notes += [f"the sandbox refused {outcome.refused}"] if outcome.refused else []
    return f"[{'; '.join(notes)}]"

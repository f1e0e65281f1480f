"""Optional test files are tried on the base, to see what of them fits in the time budget and which probes they reach.

Only the base decides what is too slow: a test that finishes there and hangs on the patch is the patch's fault.
"""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from itertools import accumulate

from patchtrail_contracts.test_results import TestRun
from patchtrail_services.tester.durations import seconds_by_file
from patchtrail_testing import ids
from patchtrail_testing.cpu_limits import CpuLimits, was_stopped

#: A file's share of the budget, and a test's.
SHARE, TEST_SHARE = 1 / 6, 1 / 24
#: The part of the budget for a second try at a whole file.
LONG_SHARE = 1 / 2
#: A run goes on for longer than a share, so that it shows which of its files overran.
_SHARES_A_RUN = 1.5

Attempt = Callable[[Sequence[str], CpuLimits], Awaitable[TestRun]]


class Scout:
    def __init__(
        self, attempt: Attempt, budget_s: float, parts: Mapping[str, Sequence[str]], hopeless: Collection[str] = ()
    ) -> None:
        self._attempt, self._left_s, self._long_s = attempt, budget_s, budget_s * LONG_SHARE
        self._cpu_limits = CpuLimits(budget_s * SHARE * _SHARES_A_RUN, budget_s * TEST_SHARE)
        #: For each file that is too slow as a whole, those of its tests that there is time for.
        self.parts = dict(parts)
        #: Those of them that overran a second try too.
        self.hopeless = set(hopeless)
        #: The files that the budget did not last for.
        self.untried: set[str] = set()
        #: The durations of files, or of their parts.
        self.seconds: dict[str, float] = {}
        #: The marks of the probes that each file's run left.
        self.marks: dict[str, set[str]] = {}

    @property
    def has_time(self) -> bool:
        return self._left_s > 0

    def targets(self, file: str) -> Sequence[str]:
        return () if file in self.untried else self.parts.get(file, (file,))

    async def try_out(self, files: Sequence[str]) -> None:
        """What is left of a run that had to be cut runs again, as only a whole run can stand for the base."""
        waiting = [list(files)]
        while waiting and self.has_time:
            if not (batch := [file for file in waiting.pop(0) if self.targets(file)]):
                continue
            run = await self._attempt([each for file in batch for each in self.targets(file)], self._cpu_limits)
            self._left_s -= min(run.seconds, self._cpu_limits.run_s)
            if run.limit == "time":
                waiting = self._after_a_stop(batch, run) + waiting
                continue
            self._note(batch, run)
            if any(map(was_stopped, run.cases)):
                waiting.append(batch)
            else:
                self.marks |= {file: set(run.marks) for file in batch}
        self.untried |= {file for batch in waiting for file in batch if file not in self.seconds}

    async def try_whole(self, files: Sequence[str]) -> None:
        """Time that is left goes to the files that were cut, as a slow test may be the only one to notice."""
        for file in files:
            if file in self.parts and file not in self.hopeless and self._left_s >= self._long_s:
                run = await self._attempt([file], CpuLimits(self._long_s, self._long_s))
                self._left_s -= min(run.seconds, self._long_s)
                if run.limit or any(map(was_stopped, run.cases)):
                    self.hopeless.add(file)
                else:
                    del self.parts[file]
                    self.untried.discard(file)
                    self._note([file], run)

    def _after_a_stop(self, batch: list[str], run: TestRun) -> list[list[str]]:
        """Note what a stopped run shows, and give the batches that are still to try."""
        taken = seconds_by_file([run.replace(limit=None)])
        running = ids.file_of(run.cases[-1].id) if taken else None
        if running not in batch:
            if len(batch) == 1:
                self.parts[batch[0]] = ()
            return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
        finished = [file for file in batch if file in taken and file != running]
        unseen = [file for file in batch if file not in taken]
        self._note(finished, run)
        share = run.seconds / _SHARES_A_RUN
        if run.seconds - sum(taken[file] for file in finished) < share:
            return [[running, *unseen], finished]
        self._cut(running, run, share, last=run.cases[-1].id)
        return [unseen, finished, [running]]

    def _note(self, files: Sequence[str], run: TestRun) -> None:
        taken = seconds_by_file([run.replace(limit=None)])
        self.seconds |= {file: taken.get(file, 0) for file in files}
        for file in ids.files_of(case.id for case in run.cases if was_stopped(case)):
            if file in files:
                self._cut(file, run, run.seconds)

    def _cut(self, file: str, run: TestRun, share: float, last: str = "") -> None:
        """Keep the file's first tests, as many as finished within `share` of the run's clock."""
        # Other runners take only whole files.
        cases = [case for case in run.cases if file.endswith(".py") and ids.covers(file, case.id)]
        dropped = {ids.without_parameters(case.id) for case in cases if was_stopped(case) or case.id == last}
        cases = [case for case in cases if ids.without_parameters(case.id) not in dropped and ids.names_of(case.id)]
        clock = accumulate(case.seconds for case in cases)
        dropped = {ids.without_parameters(case.id) for case, time in zip(cases, clock, strict=True) if time > share}
        cases = [case for case in cases if ids.without_parameters(case.id) not in dropped]
        self.parts[file] = tuple(dict.fromkeys(ids.without_parameters(case.id) for case in cases))
        self.seconds[file] = sum(case.seconds for case in cases)

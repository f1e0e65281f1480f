"""Runs a part of the suite on the patch, and as much of the base as it takes to explain what did not pass."""

from collections.abc import Collection

from patchtrail_agent.editing.generated_files import is_lock_file
from patchtrail_code.languages import manifest_of
from patchtrail_contracts.test_results import ShardOutcome, TestRun
from patchtrail_contracts.workspace import Workspace
from patchtrail_services.tester.evidence_gaps import unsound_run
from patchtrail_services.tester.renames import followed_renames, under_old_names
from patchtrail_services.tester.repeats import clashed, repeat
from patchtrail_services.tester.run_log import WHOLE, RunLog, Scope
from patchtrail_services.tester.test_workspaces import ComparedWorkspaces
from patchtrail_services.tester.verdict import changed_expectations, mended_sayings, passes, regressions, turned_green
from patchtrail_testing import ids
from patchtrail_testing.execute import commands_of
from patchtrail_testing.labels import BASE, NEAREST, PATCHED
from patchtrail_testing.results import RED, Statuses, exit_agrees, passed, red, status_of, statuses
from patchtrail_testing.runners.complaints import has_runner, is_complaint, said_by

#: Tests that took less than this are run on the base too, which shows what the patch fixes or loses.
CHEAP_S = 2.0
_QUICK_LOOK_S = 4.0


class Examiner:
    """A shard refuses only what it can confirm, and leaves the rest `unexplained`. The unsharded suite decides all."""

    def __init__(self, log: RunLog, compared: ComparedWorkspaces, *, is_unsharded: bool) -> None:
        self.log, self.compared, self.is_unsharded = log, compared, is_unsharded
        # Tests that are to be repaired were seen to fail on the base, and have a proof of their own.
        self.found = ShardOutcome(flaky=frozenset(compared.to_repair.tests if compared.to_repair else ()))
        self._job = log.job

    def note(self, **tests: Collection[str]) -> None:
        self.found |= ShardOutcome().replace(**{name: frozenset(each) for name, each in tests.items()})

    async def examine(
        self,
        label: str,
        workspace: Workspace,
        scope: Scope,
        *,
        files: Collection[str] = (),
        likeliest: Collection[str] = (),
        stop: bool = False,
    ) -> None:
        """Each of `files` should report. With `stop`, the first failure is looked into before the other tests run."""
        run = await self.log.run(f"{label}-stopping" if stop else label, workspace, scope, stop=stop)
        if stop and (failing := red(statuses(run))) and not run.limit:
            await self._explain(label, workspace, run, failing, scope=None)
            if not self.found.refuses:
                run = await self.log.run(label, workspace, scope)
        self.log.runs.pop(f"{label}-stopping", None)
        self.log.runs[label] = run
        if not self.found.refuses:
            await self.judge(label, workspace, scope, files=files, likeliest=likeliest)

    async def look_for_a_break(self, workspace: Workspace, scope: Scope) -> None:
        """These tests run again with their neighbours, so only a break counts here, and only if it shows soon."""
        run = await self.log.run(NEAREST, workspace, scope, stop=True, timeout_s=_QUICK_LOOK_S)
        if (failing := red(statuses(run))) and not run.limit:
            await self._explain(PATCHED, workspace, run, failing, scope=None)
        if self.found.refuses:
            self.log.runs[PATCHED] = self.log.runs.pop(NEAREST)
        elif run.limit:
            del self.log.runs[NEAREST]

    async def judge(
        self,
        label: str,
        workspace: Workspace,
        scope: Scope,
        *,
        files: Collection[str] = (),
        likeliest: Collection[str] = (),
    ) -> None:
        """Accounts for everything in the run of this label that is not a pass."""
        run = self.log.runs[label]
        after = statuses(run)
        if label == PATCHED and run.seconds < CHEAP_S and (self.is_unsharded or likeliest) and not run.limit:
            await self._compare(label, workspace, run, scope)
        elif not run.limit:
            skipped = after.keys() - passed(after) - red(after)
            named = {test for test in skipped if ids.names_of(test)}
            silent = set(files) - set(ids.files_of(after))
            # Each kind runs by itself, so that a skipped test does not bring its whole file along.
            for doubts in (red(after), named, (skipped - named) | silent | _cheap_files(run, likeliest)):
                if doubts and not self.found.refuses:
                    await self._explain(label, workspace, run, doubts, scope)
        if (run.limit or not exit_agrees(run)) and not self.found.refuses:
            before = await self.log.on_base(_on_base(label), scope)
            if self.is_unsharded or (run.limit and not before.limit):
                self.found |= ShardOutcome(failure=await unsound_run(self._job, before, run))
            else:
                self.note(unexplained=[ids.EVERYTHING])

    async def _explain(
        self, label: str, workspace: Workspace, run: TestRun, doubts: Collection[str], scope: Scope | None
    ) -> None:
        """Tries the doubtful tests alone on the base. With no `scope` the run was cut short: only a break counts."""
        on_base = await self._job.trees.entries(workspace.tree)
        added = {path for path in workspace.paths if path not in on_base}
        old = [test for test in doubts if ids.file_of(test) not in added]
        # The base has no test of a name that the patch brings, and a runner stops at a name that it cannot find.
        narrow = self.log.alone(old) if label == PATCHED else self.log.files(old)
        if old and narrow in (scope, WHOLE):
            return await self._compare(label, workspace, run, scope) if scope else None
        after = _within(statuses(run), doubts)
        before: Statuses = {}
        if old:
            base = await self.log.on_base(_on_base(label), narrow, lambda kept: _is_same(_within(kept, doubts), after))
            before = _within(statuses(base), doubts)
        suspects = await self._suspects(label, before, after, narrow)
        left = await self._confirm(label, workspace, run, suspects, before, only_breaks=not scope)
        if self.found.refuses or not scope:
            return None
        failing = red(after) - suspects - self.found.excused
        if self.is_unsharded and (left or failing or turned_green(before, after)):
            return await self._compare(label, workspace, run, scope)
        return self.note(unexplained=left, failing_on_base=failing)

    async def _compare(self, label: str, workspace: Workspace, run: TestRun, scope: Scope) -> None:
        """Holds a run against the base's run of the same tests."""
        after = statuses(run)
        before = statuses(await self.log.on_base(_on_base(label), scope, lambda kept: _is_same(kept, after)))
        suspects = await self._suspects(label, before, after, scope)
        self.note(failing_on_base=red(after) - suspects - self.found.excused)
        if label == PATCHED:
            self.note(fixed=turned_green(before, after))
        left = await self._confirm(label, workspace, run, suspects, before)
        if not self.is_unsharded:
            return self.note(unexplained=left)
        new = {test for test in left if label != PATCHED and test not in before}
        if (left := left - new) and not (new or self.found.refuses):
            tally = await repeat(self.log, f"{label}-in-order", workspace, scope, left, before, in_turn=True)
            # A test that fails on the base as often as on the patch may not have passed again in a few rounds.
            flaky = tally.flaky | {test for test in left if 2 * sum(tally.base[test]) <= len(tally.base[test])}
            self.note(flaky=flaky, broken=left - flaky)
        elif self.found.refuses:
            self.note(broken=left)
        return self.note(still_red=new)

    async def _confirm(
        self,
        label: str,
        workspace: Workspace,
        run: TestRun,
        suspects: set[str],
        before: Statuses,
        *,
        only_breaks: bool = False,
    ) -> set[str]:
        """Repeats the suspects alone, and notes those that are broken or flaky. Gives the others."""
        known = {test for test in suspects if label == PATCHED or test in before}
        if not self.is_unsharded:
            known -= clashed(run)
        # A few are enough to refuse the patch.
        files = ids.files_of(known)[:3]
        tried = {test for test in known if ids.file_of(test) in files}
        if not tried or (narrow := self.log.alone(tried)) == WHOLE:
            return suspects
        tally = await repeat(
            self.log, label, workspace, narrow, tried, before, in_turn=self.is_unsharded, only_breaks=only_breaks
        )
        self.note(broken=tally.steady, flaky=tally.flaky)
        return suspects - tally.steady - tally.flaky

    async def _suspects(self, label: str, before: Statuses, after: Statuses, scope: Scope) -> set[str]:
        """The regressions that the patch's own tests, or a person, do not account for."""
        settings = self._job.run.settings
        # A wrapper's own steps are red if they fail, and go unreported if they succeed around tests that all fail.
        unreported = commands_of(self.compared.setup) - after.keys() if after else set()
        suspects = regressions(before, after) - self.found.excused - unreported
        if label != PATCHED:
            # The patch's form of the suite may rename a test, but not skip one.
            counted: tuple[str, ...] = RED
            if not settings.allows("skipped-tests"):
                counted = (*RED, "skipped")
                self.note(broken={test for test in red(before) if status_of(test, after) == "skipped"})
            return {test for test in suspects if status_of(test, after) in counted}
        for name, pair in (("frozen", self.compared.frozen), ("own", self.compared.own)):
            if not (pair and (touched := {test for test in suspects if pair.may_change(test)})):
                continue
            deleted = {change.path for change in pair.after.changes if not change.after}
            old: Statuses = {}
            new: Statuses = {}
            if kept := [test for test in touched if ids.file_of(test) not in deleted]:
                forms = scope if self.is_unsharded and scope == WHOLE else self.log.files(kept)
                new = statuses(await self.log.run(f"{name}-new-form-patched", pair.after, forms))
                old = statuses(await self.log.run(f"{name}-new-form-base", pair.before, forms))
            if renames := await followed_renames(self._job, self.compared):
                old, new = under_old_names(old, renames), under_old_names(new, renames)
            changed = changed_expectations(touched, old, new)
            steps = touched & commands_of(self.compared.setup) & passed(new)
            changed |= mended_sayings(steps & changed, touched, old, new)
            gone = {test for test in touched - changed if not (status_of(test, new) or is_complaint(test))}
            removed = gone if name == "own" else set()
            skipped = {test for test in touched if name == "own" and status_of(test, new) == "skipped"}
            allowed = removed if settings.allows("deleted-tests") else set()
            allowed = allowed | (skipped if settings.allows("skipped-tests") else set())
            self.note(changed_expectations=changed, removed=removed, allowed=allowed)
            suspects -= changed | allowed
            # Where no runner tells of the tests, what fails on new dependencies may be one of their assertions.
            steps = steps if has_runner(new) else set()
            unseen = ("error", None) if steps else ("error",)
            stopped = {test for test in touched - changed if status_of(test, after) in unseen and passes(test, new)}
            following = await self._passing_on_old_dependencies(name, stopped | (steps - changed))
            following |= set(filter(is_complaint, said_by(steps & following, touched)))
            self.note(follow_dependencies=following)
            suspects -= following
        # Code can take tests with it: its doctests, or the cases that a test draws from it.
        reporting = {*ids.files_of(after), *self.compared.existing.after.paths}
        gone = {test for test in suspects if not status_of(test, after) and ids.file_of(test) in reporting}
        self.note(removed=gone, allowed=gone if settings.allows("deleted-tests") else ())
        return suspects - self.found.allowed

    async def _passing_on_old_dependencies(self, name: str, tests: set[str]) -> set[str]:
        """A patch may drop a package along with its tests' use of it. Their old form must still pass on its code."""
        patched = self.compared.existing.after
        code = patched.only(path for path in patched.paths if not (manifest_of(path) or is_lock_file(path)))
        if not tests or code == patched:
            return set()
        results = statuses(await self.log.run(f"{name}-old-dependencies", code, self.log.files(tests)))
        return {test for test in tests if passes(test, results)}


def _on_base(label: str) -> str:
    return BASE if label == PATCHED else f"{BASE}-for-{label}"


def _within(results: Statuses, targets: Collection[str]) -> Statuses:
    """The results of these tests, of what is inside them, and of a file or class around them that failed to load."""
    wanted = set(targets)
    around = {parent for target in wanted for parent in ids.parents(target)}
    return {
        test: status
        for test, status in results.items()
        if test in wanted or test in around or not wanted.isdisjoint(ids.parents(test))
    }


def _is_same(before: Statuses, after: Statuses) -> bool:
    return not (red(before) or red(after) or regressions(before, after))


def _cheap_files(run: TestRun, files: Collection[str]) -> set[str]:
    """The first of `files` whose tests took little time in all."""
    took = dict.fromkeys(files, 0.0)
    for case in run.cases:
        if (file := ids.file_of(case.id)) in took:
            took[file] += case.seconds
    chosen, spent = set(), 0.0
    for file, seconds in took.items():
        if spent + seconds < CHEAP_S:
            chosen.add(file)
            spent += seconds
    return chosen

"""Which test files a change calls for: the likeliest, and more while no test has entered a changed function."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from patchtrail_code import CodeIndex
from patchtrail_code.graph.affected_tests import Changes
from patchtrail_code.graph.call_graph import module_name
from patchtrail_code.languages.file_roles import is_prose, role_of
from patchtrail_contracts.test_results import TestSetup
from patchtrail_services.tester.optional_files import SHARE, Scout
from patchtrail_services.tester.probes import Probe
from patchtrail_testing import ids
from patchtrail_testing.execute import suite_of
from patchtrail_testing.runners import runner_for

MOST_FILES = 10
#: The likeliest files that always run, and the part of the budget within which the next ones do.
WIDE = (5, 1 / 2)
#: The same, where probes will show whether that is enough.
NARROW = (2, 1 / 30)
#: How many more files are tried at a time.
WIDENINGS = (3, 6, 12, 24)
#: The guess for a file that has never been timed.
_BYTES_A_SECOND = 30_000
_MOST_READERS = 3


@dataclass
class Chooser:
    index: CodeIndex
    setup: TestSetup
    #: The patch's code.
    changed: Changes
    #: The patch's tests and their helpers.
    touched: Sequence[str]
    seconds: Mapping[str, float]
    budget_s: float

    def __post_init__(self) -> None:
        self._owners = {test: owner for test in self.index.test_files if (owner := suite_of(self.setup, test))}
        #: The changed files that may bear on what the program does.
        self._active = {path for path in self.changed if not is_prose(path)}

    async def choose(self, scout: Scout, probes: Sequence[Probe]) -> dict[str, str]:
        """Test files and whole suites, each with its reason. `scout` learns how much of each file there is time for."""
        if not (self.setup.selects or self.setup.nested):
            return self._with_what_must_run({})
        is_watched = await asyncio.to_thread(self._is_watched, probes)
        ranked = await asyncio.to_thread(self._candidates, is_watched)
        if len(ranked) == len(self._owners) <= MOST_FILES:
            probes = ()
        is_narrow = is_watched and len(ranked) > MOST_FILES
        reasons = self._with_what_must_run(self._affordable(ranked, *(NARROW if is_narrow else WIDE)))
        files = [file for file in reasons if self._can_be_tried(file)]
        optional = [file for file in files if file not in self.touched]
        if probes:
            await scout.try_out(files)
            reasons |= await self._widen(scout, probes, reasons)
        else:
            doubtful = [file for file in optional if self.seconds.get(file, math.inf) > self.budget_s * SHARE]
            await scout.try_out([file for file in doubtful if file not in scout.parts])
        if not is_narrow or _missed(probes, scout):
            await scout.try_whole(optional)
        return reasons

    def left_out(self, reasons: Mapping[str, str]) -> int:
        return sum(test not in reasons and folder not in reasons for test, (folder, _) in self._owners.items())

    async def _widen(self, scout: Scout, probes: Sequence[Probe], chosen: Mapping[str, str]) -> dict[str, str]:
        more: dict[str, str] = {}
        tried = set(chosen)
        for count in WIDENINGS:
            missed = _missed(probes, scout)
            if not (missed and scout.has_time):
                break
            lines = defaultdict(list)
            for probe in missed:
                lines[probe.path].append((probe.line, probe.line))
            ranked = await asyncio.to_thread(self._ranked, lines)
            near = [test for path in lines for test in nearest_tests(path, list(self._owners))]
            files = [file for file in dict.fromkeys([*ranked, *near]) if file not in tried and self._can_be_tried(file)]
            files = [file for file in files if self._owners[file][0] not in chosen][:count]
            tried.update(files)
            await scout.try_out(files)
            marks = {probe.mark for probe in missed}
            reaching = [file for file in files if not marks.isdisjoint(scout.marks.get(file, ()))]
            more |= {file: ranked.get(file, "lies near the change") for file in reaching}
        return more

    def _can_be_tried(self, file: str) -> bool:
        """After a compiler, a run's time says little about its tests."""
        owner = self._owners.get(file)
        return bool(owner and owner[1].selects and runner_for(owner[1]).starts_quickly)

    def _is_watched(self, probes: Sequence[Probe]) -> bool:
        """Whether probes can vouch for the whole change. None shows who reads a constant or a data file."""
        sets_a_constant = any(
            symbol.kind == "constant" and symbol.start <= last and first <= symbol.end
            for path, ranges in self.changed.items()
            for symbol in self.index.symbols(path)
            for first, last in ranges
        )
        return bool(probes) and not sets_a_constant and self._active <= {probe.path for probe in probes}

    def _candidates(self, is_watched: bool) -> dict[str, str]:
        """Likeliest first. The index can miss a test, so a small suite is taken whole unless probes will check."""
        ranked = self._ranked(self.changed)
        if not any(role_of(path) == "source" for path in self._active):
            ranked |= self._ranked({reader: () for path in sorted(self._active) for reader in self._readers(path)})
        if not ranked and self._active:
            return dict.fromkeys(self._owners, "nothing shows which tests reach the change")
        if is_watched or len(self._owners) > MOST_FILES:
            return ranked
        folders = {self._folder_of(path) for path in self._active}
        rest = [test for test, (folder, _) in self._owners.items() if folder in folders and test not in ranked]
        return ranked | dict.fromkeys(rest, "belongs to a small suite")

    def _readers(self, path: str) -> list[str]:
        """The source files that name a data file most often."""
        corpus = self.index.graph.corpus
        mentions = corpus.mentioning(module_name(path))
        return sorted(mentions.keys() & corpus.sources, key=lambda each: (-mentions[each], each))[:_MOST_READERS]

    def _folder_of(self, path: str) -> str:
        """That of the innermost suite around a file."""
        return next((each for each in ids.parents(path) if each in self.setup.nested), ids.EVERYTHING)

    def _ranked(self, changed: Changes) -> dict[str, str]:
        return {test: reason for test, reason in self.index.tests_for(changed) if test in self._owners}

    def _affordable(self, ranked: Mapping[str, str], always: int, part: float) -> dict[str, str]:
        chosen: dict[str, str] = {}
        spent = 0.0
        for test in list(ranked)[:MOST_FILES]:
            cost = self.seconds.get(test, len(self.index.graph.corpus.read(test)) / _BYTES_A_SECOND)
            if len(chosen) < always or spent + cost <= self.budget_s * part:
                chosen[test] = ranked[test]
                spent += cost
        return chosen

    def _with_what_must_run(self, likeliest: dict[str, str]) -> dict[str, str]:
        owners = self._owners
        reasons = likeliest | {path: "is changed by the patch" for path in self.touched if path in owners}
        for helper in (path for path in self.touched if path not in owners):
            nearby = nearest_tests(helper, list(owners))
            if not reasons.keys() & nearby:
                reasons |= dict.fromkeys(nearby[: WIDE[0]], f"lies near {helper}")

        suites = {ids.EVERYTHING: self.setup, **self.setup.nested}
        for path in (*self.changed, *self.touched):
            folder = self._folder_of(path)
            runner = runner_for(suites[folder])
            if not suites[folder].selects:
                reasons[folder] = "the command runs as written"
            elif runner.has_inline_tests and runner.accepts(path) and path not in owners:
                reasons[folder] = f"{path} may hold tests of its own"
        for test, (folder, suite) in owners.items():
            if test in reasons and (folder in reasons or not suite.selects):
                reasons.setdefault(folder, reasons.pop(test))
        return reasons


def _missed(probes: Sequence[Probe], scout: Scout) -> list[Probe]:
    return [probe for probe in probes if not any(probe.mark in marks for marks in scout.marks.values())]


def nearest_tests(path: str, tests: Sequence[str]) -> list[str]:
    """The tests in the innermost folder of `path` that has any."""
    found = ([test for test in tests if ids.covers(folder, test)] for folder in ids.parents(path))
    return next(filter(None, found), [])

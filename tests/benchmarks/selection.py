"""How much of what a Python suite can catch does test selection catch, and how much sooner?

    python tests/benchmarks/selection.py CHECKOUT PACKAGE 'TEST COMMAND' WORK_FOLDER [--functions 40] [--seed 1]

Run `selection_survey.py` first, with the same arguments. Covered functions are drawn by seed, and for each the tester
chooses as in a repository that it has never seen; its attempts on the base are answered from the survey. The function
is then made to raise, and its covering tests really run. It is caught if a selected one goes red, and missed if only
another does. A test that the survey stopped counts as endless in a selection, and in the suite with the time it had.
"""

import asyncio
import random
import statistics
from collections import defaultdict

from selection_survey import Copy, arguments, functions_of, surveyed

from patchtrail_code import CodeIndex
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Settings
from patchtrail_contracts.test_results import TestCase, TestRun, TestSetup
from patchtrail_services.tester.choose_files import Chooser
from patchtrail_services.tester.optional_files import Scout
from patchtrail_services.tester.probes import probes_in
from patchtrail_testing.cpu_limits import STOPPED
from patchtrail_testing.ids import file_of, without_parameters
from patchtrail_testing.runners import recognise

TESTS_TRIED = 8
BROKEN = "broken on purpose"
BUDGET_S = Settings().selection_budget_s


class Suite:
    """A survey's tests, which can be run again on paper."""

    def __init__(self, batches):
        self.files = {file for batch in batches for file in batch["files"]}
        self.tests = {name: test for batch in batches for name, test in batch["tests"].items()}
        self.by_target, self.covering = defaultdict(list), defaultdict(set)
        for name, test in self.tests.items():
            for target in {file_of(name), without_parameters(name)}:
                self.by_target[target].append(name)
            for number in test["entered"] if test["status"] in ("passed", "stopped") else ():
                self.covering[number].add(name)
        self.start_up = statistics.median(
            batch["seconds"] - sum(test["seconds"] for test in batch["tests"].values()) for batch in batches
        )
        self.seconds = self.start_up + sum(test["seconds"] for test in self.tests.values())
        #: Importing and collecting enters these, before any test begins.
        self.at_start = set.intersection(*(set(batch["start"]) for batch in batches if batch["tests"]))

    def tests_in(self, targets):
        return [name for target in targets for name in self.by_target[target]]

    def replay(self, targets, cpu_limits, number, marks):
        cases, clock, limit, is_entered = [], self.start_up, None, number in self.at_start
        for name in self.tests_in(targets):
            test = self.tests[name]
            is_stopped = test["status"] == "stopped"
            took = cpu_limits.test_s if is_stopped else test["seconds"]
            if (clock := clock + took) > cpu_limits.run_s:
                clock, limit = cpu_limits.run_s, "time"
                cases.append(TestCase(name, "error"))
                break
            cases.append(TestCase(name, "skipped", took, STOPPED) if is_stopped else TestCase(name, "passed", took))
            is_entered |= number in test["entered"]
        return TestRun("", 0, tuple(cases), None, clock, limit, marks=marks if is_entered else ())


async def select(index, setup, suite, function, number, source):
    """The selected tests, and the time of one pass over them with all the attempts that it took to find them."""
    lines = [(function.line, function.line)]
    probes, spent = probes_in(function.path, source, lines), []

    async def attempt(targets, cpu_limits):
        run = suite.replay(targets, cpu_limits, number, tuple(probe.mark for probe in probes))
        spent.append(run.seconds)
        return run

    scout = Scout(attempt, BUDGET_S, {})
    files = await Chooser(index, setup, {function.path: lines}, (), {}, BUDGET_S).choose(scout, probes)
    # An attempt that went through stands for the run on the base. The rest has yet to run.
    rest = suite.tests_in(target for file in files if file not in scout.marks for target in scout.targets(file))
    spent += [suite.tests[name]["seconds"] for name in rest]
    return set(suite.tests_in(target for file in files for target in scout.targets(file))), sum(spent)


def notices(copy, suite, function, tests):
    """Whether breaking the function turns any of a spread of these tests red."""

    def run(statements):
        copy.insert(statements)
        lines = copy.run(sorted(set(map(without_parameters, tried))))[0]
        is_named = any(BROKEN in line.get("message", "") for line in lines)
        return {line["id"] for line in lines if line.get("status") == "passed"} & set(tried), is_named

    finished = sorted(test for test in tests if suite.tests[test]["status"] == "passed")
    if tried := finished[:: max(1, len(finished) // TESTS_TRIED)][:TESTS_TRIED]:
        passing, is_named = run({function: f"raise RuntimeError({BROKEN!r})"})
        # A test may also fail because it now runs without its neighbours.
        if len(passing) < len(tried) and (is_named or run({})[0] - passing):
            return True
    # These are too slow to run, and never selected, so the doubt goes against the selection.
    return len(finished) < len(tests)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--functions", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--on-paper", action="store_true", help="break nothing: to enter a function is to catch it")
    options = parser.parse_args()
    checkout, work, runner = options.checkout, options.work, recognise(options.command)
    suite, index = Suite(surveyed(work)), CodeIndex.open(checkout, work / "cache")
    if set(filter(runner.accepts, index.test_files)) - suite.files:
        parser.error("the survey is not complete; run selection_survey.py")
    setup, functions = TestSetup(runner.command, runner.name, Environment()), functions_of(checkout, options.package)
    copy = None if options.on_paper else Copy(checkout, work / "breaking", runner)
    drawn = sorted(suite.covering)
    random.Random(options.seed).shuffle(drawn)

    results = []
    while len(results) < options.functions:
        function = functions[number := drawn.pop()]
        source = (checkout / function.path).read_bytes()
        selected, seconds = asyncio.run(select(index, setup, suite, function, number, source))
        inside, outside = suite.covering[number] & selected, suite.covering[number] - selected
        is_caught = bool(inside) or number in suite.at_start
        if copy:
            is_caught = notices(copy, suite, function, inside or (selected if is_caught else ()))
            if not is_caught and not notices(copy, suite, function, outside):
                continue
        results.append((is_caught, seconds))
        outcome, place = "caught" if is_caught else "missed", f"{function.path}:{function.line}"
        print(f"{outcome} {place} {function.name}: {len(selected)} tests, {seconds:.1f} s", flush=True)
    caught, times = sum(each for each, _ in results), [seconds for _, seconds in results]
    print(f"{caught} of {len(results)} caught, drawn from {len(suite.covering)} covered functions.")
    for label, typical in (("mean", statistics.mean(times)), ("median", statistics.median(times))):
        print(f"The {label} selection takes {typical:.1f} s, 1/{suite.seconds / typical:.0f} of {suite.seconds:.0f} s.")


if __name__ == "__main__":
    main()

"""A run may end with an answer, but only on evidence that was really run."""

from patchtrail_contracts import events as e
from patchtrail_contracts.metrics import tally
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.full_report import full_report
from tests.support.repos import git
from tests.support.scripts import ANSWER, answering, call, cause, reply, script

LIMITS = 'def limit():\n    """The limit is small on purpose."""\n    return {}\n'
ABOUT_A_BUG = {
    "command": "python3 -c 'from portal.limits import limit; assert limit() == 2; print(\"it is 2\")'",
    "shows": "it is 2",
    "evidence": ["portal/limits.py::limit"],
}


async def answer_of(demo_run):
    return (await full_report(demo_run.ledger, demo_run.run)).answer


def were_refused(demo_run, *reasons):
    return all(reason in told for reason, told in zip(reasons, demo_run.tool_results("diagnose"), strict=True))


async def test_a_question_is_answered_by_a_command_that_depends_on_the_project(demo_run):
    report = await demo_run.fix(answering({"shows": "60 seconds"}, {"command": "echo 900 seconds"}, {}))
    assert were_refused(demo_run, "900 seconds", "does not depend")
    assert (report.stop_reason, report.task.status, report.failure) == ("answered", "answered", None)
    assert (await answer_of(demo_run)).output == "900 seconds"
    assert report.finalization.rollback.status == "not_required" and demo_run.is_untouched()
    counted = tally(demo_run.run, await demo_run.ledger.history(demo_run.run.id), {})
    assert (counted.answered, counted.settled, counted.diagnoses) == (1, 1, 0)


async def test_a_bug_that_was_only_not_reproduced_goes_back_to_its_reporter(demo_run):
    demo_run.commit({"portal/limits.py": LIMITS.format(2)})
    only_reads = {"quote": "The limit is small on purpose.", "command": "cat portal/limits.py", "shows": "return 2"}
    tries = [{}, {"quote": "Nobody wrote these words."}, only_reads, {"quote": "", "fixed_by": "abcdef0"}]
    report = await demo_run.fix(answering(*(ABOUT_A_BUG | each for each in tries), kind="bug"))
    assert were_refused(demo_run, "only with a quote", "word for word", "does not depend", "could not be tried")
    assert (report.task.status, report.task.question) == ("waiting", "It works here. Which page did you refresh?")


async def test_a_bug_is_answered_with_the_commit_that_fixed_it_or_the_words_that_intend_it(demo_run):
    commits = []
    for files in ({"portal/limits.py": LIMITS.format(10)}, {"portal/limits.py": LIMITS.format(2)}, {"NEWS": "None."}):
        demo_run.commit(files)
        commits.append(git(demo_run.repo, "rev-parse", "HEAD").decode().strip())
    right = {"fixed_by": commits[1], "quote": "The limit is small\non purpose."}
    report = await demo_run.fix(answering(ABOUT_A_BUG | {"fixed_by": commits[2]}, ABOUT_A_BUG | right, kind="bug"))
    assert were_refused(demo_run, "fail at its parent")
    assert (report.task.status, (await answer_of(demo_run)).fixed_by) == ("answered", commits[1])


async def test_a_question_cannot_hide_a_patch_nor_an_answer_a_red_test(demo_run):
    stages = {
        "analyze_1": answering()["analyze"],
        "code": [reply(call("give_up", reason="Too hard."))],
        "classify": cause("root_cause"),
        "diagnose_3": answering(ANSWER)["diagnose"],
    }
    report = await demo_run.fix(script(**stages))
    assert demo_run.run.failed_attempts[0].stage is Stage.DIAGNOSE
    assert [event.kind for event in await demo_run.events(e.Analyzed)] == ["question", "bug", "bug"]
    assert were_refused(demo_run, "red on the base") and report.task.status == "waiting"

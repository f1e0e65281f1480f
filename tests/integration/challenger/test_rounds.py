"""In a fix, a finding that matters goes back to the coder, and the rest go into the pull request."""

from patchtrail.demo import two_rounds
from patchtrail_contracts.events import Weighed
from patchtrail_forge.pull_request.phrases import Phrases
from tests.support.challenges import FINDING, FINDING_TEST, FLAWED_EDIT, finds, rules
from tests.support.repos import git
from tests.support.scripts import FIX, call, patch, reply, script

WORDS = Phrases()
FLAWED = [reply(FLAWED_EDIT, call("submit", summary="Renewed every time."))]
#: A finding that no test runner shows, and one that the base has too.
BY_COMMAND = {
    "summary": "The check on the token's age is gone.",
    "at": "portal/auth.py:25",
    "command": "grep -c 'not self.is_current' portal/auth.py",
}
GAP = {
    "summary": "Nothing is logged.",
    "at": "portal/auth.py:26",
    "command": "grep -c logging portal/auth.py",
    "quote": "nothing shows in the server's `error log`",
}


def stages(demo_run, attempt):
    return [request.stage for request in demo_run.model.requests if request.attempt == attempt]


async def test_a_findings_test_is_frozen_and_the_patch_is_kept_and_mended(demo_run):
    done = await demo_run.fix({**two_rounds(), "challenge@2": [finds()]})
    assert done.task.status == "completed", done.failure
    assert stages(demo_run, 2) == ["code", "challenge", "review"]
    assert FINDING["summary"] in demo_run.prompts("code")[1] and FINDING_TEST in demo_run.prompts("code")[1]
    assert "route_guard still sees" not in demo_run.prompts("challenge")[0], "it was told the diagnosis"
    # The second coder edited only the condition, so the `await` is the first one's.
    assert f"is_current(session):\n{FIX}".encode() in git(demo_run.repo, "show", f"{done.branch}:portal/auth.py")
    assert FINDING["test"].encode() in git(demo_run.repo, "show", f"{done.branch}:tests/test_pages.py")
    assert WORDS.mended.format(summary=FINDING["summary"]) in await demo_run.pull_request_body()
    assert demo_run.run.results["challenge", None].seq in done.gates["ACCEPT"].events


async def test_a_regression_that_matters_is_never_delivered_even_after_the_last_round(demo_run):
    replies = script(code_1=FLAWED, code_2=patch(f"{FIX}  # Again.", search=FIX), weigh=rules("matters"))
    done = await demo_run.fix(replies | {"challenge": [finds(BY_COMMAND)]}, challenge="low", max_iterations=2)
    assert (done.stop_reason, done.failure.service, demo_run.branches()) == ("max_iterations", "challenger", [])
    assert stages(demo_run, 2) == ["code"]


async def test_what_is_let_through_is_told_with_its_before_and_after(demo_run):
    unsound = BY_COMMAND | {"summary": "This one proves nothing."}
    replies = script(
        code=FLAWED, challenge=[finds(BY_COMMAND, GAP, unsound)], weigh=rules("harmless", "matters", "unsound")
    )
    done = await demo_run.fix(replies, max_iterations=1)
    assert done.task.status == "completed", done.failure
    body = await demo_run.pull_request_body()
    changes, _, gaps = body.partition(f"## {WORDS.what_else_changes}")[2].partition(f"## {WORDS.known_gaps}")
    assert BY_COMMAND["summary"] in changes and f"{WORDS.before} `1`" in changes and "[exit 1]" in changes
    assert GAP["summary"] in gaps and unsound["summary"] not in body
    assert demo_run.run.records(Weighed)[None].seq in done.gates["ACCEPT"].events


async def test_the_pull_request_says_if_nothing_tried_to_break_the_patch(demo_run):
    giving_up = script(challenge=[reply(call("give_up", reason="I cannot."))])
    for effort, sentence in (("off", WORDS.challenge_off), ("low", WORDS.challenge_unfinished)):
        done = await demo_run.fix(giving_up, challenge=effort)
        assert sentence in await demo_run.pull_request_body() and sentence in done.gates["ACCEPT"].evidence
        assert bool(demo_run.requests("challenge")) == (effort != "off")


async def test_a_finding_that_reproduced_outlives_a_challenger_that_gives_up(demo_run):
    replies = [finds(BY_COMMAND, GAP | {"quote": ""}), reply(call("give_up", reason="I cannot."))]
    done = await demo_run.fix(script(code=FLAWED, challenge=replies, weigh=rules("matters")), max_iterations=1)
    assert (done.task.status, done.failure.service) == ("failed", "challenger")
    assert BY_COMMAND["summary"] in done.failure.reason


async def test_a_test_is_not_frozen_with_a_complaint_of_the_linter(demo_run):
    untidy = FINDING | {"test": f"{FINDING['test'].rstrip()}  # FIXME\n"}
    replies = {**two_rounds(), "challenge@1": [finds(untidy), finds(FINDING)], "challenge@2": [finds()]}
    done = await demo_run.fix(replies, lint="! grep -rn --include=*.py FIXME .")
    assert (done.task.status, done.task.attempt) == ("completed", 2), done.failure
    assert b"FIXME" not in git(demo_run.repo, "show", f"{done.branch}:tests/test_pages.py")

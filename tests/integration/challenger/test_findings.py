"""Only execution makes a finding, and the leads are facts."""

from patchtrail_contracts.events import Challenged
from patchtrail_contracts.stages import Stage
from tests.support.challenges import FINDING, FINDING_TEST, FLAWED_EDIT, finds
from tests.support.scripts import FIX, call, patch, reply, script

FLAWED = [reply(FLAWED_EDIT, call("submit", summary="Renewed every time."))]


def asserting(statement, **fields):
    return FINDING | {"test": f"    async def test_it(self):\n        {statement}\n"} | fields


async def test_a_claim_that_execution_does_not_bear_out_is_refused_and_then_dropped(demo_run):
    from_scratch = {"summary": "Needs /tmp.", "at": "portal/auth.py:25", "command": "test -e /tmp/made && exit 1; true"}
    claims = [
        asserting("self.assertTrue(self.cookie)"),
        asserting("self.fail()", quote="every page must load in a second"),
        FINDING | {"command": "echo the same"},
        from_scratch,
    ]
    elsewhere = [FINDING | {"test_path": "portal/auth.py"}, FINDING | {"at": "portal/none.py:1"}]
    replies = [reply(call("compare", command="touch /tmp/made; grep 'if session' portal/auth.py")), finds(*claims)]
    await demo_run.passes(Stage.CHALLENGE, script(code=FLAWED, challenge=[*replies, finds(*elsewhere, FINDING)]))
    compared, first, second = demo_run.tool_results("challenge")
    assert "+         if session:" in compared and "session.user" not in compared
    assert [f"Finding {number}:" in first for number in (1, 2, 3, 4)] == [True] * 4
    assert [f"Finding {number}:" in second for number in (1, 2, 3)] == [True, True, False]
    found = await demo_run.ledger.load(demo_run.run.result(Challenged).challenge)
    assert [(it.kind, it.test_ids) for it in found.findings] == [("regression", (FINDING_TEST,))]


async def test_the_leads_name_the_lines_that_no_test_runs_or_watches(demo_run):
    lines = [FIX, "            if len(self.sessions) > 999:", "                self.sessions.clear()"]
    await demo_run.passes(Stage.CHALLENGE, script(code=patch("\n".join(lines))))
    leads = [line for line in demo_run.prompts("challenge")[0].splitlines() if line.startswith("- portal/auth.py:")]
    assert [lead.split()[1][-2:] for lead in leads] == ["28", "27", "27"]
    assert "`>=`" in leads[1] and "`1000`" in leads[2]


async def test_a_finding_shows_an_error_without_the_way_to_it(demo_run):
    finding = FINDING | {"command": "grep -c 'if session:' portal/auth.py; python3 -c 'int(None)'"}
    await demo_run.passes(Stage.CHALLENGE, script(code=FLAWED, challenge=[finds(finding)]))
    [found] = (await demo_run.ledger.load(demo_run.run.result(Challenged).challenge)).findings
    assert "TypeError: int()" in found.after and "Traceback" not in found.after and "File" not in found.after

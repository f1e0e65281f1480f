"""The hook gets what Claude Code, Codex and Cursor send when their agent stops."""

import json

import pytest

from patchtrail.cli.agents import stop_hook
from tests.support.calc_project import CALC, DOUBLE, FIXED, FIXED_BUT_BREAKING, PYTEST
from tests.support.repos import make_repo


@pytest.fixture
def source(tmp_path):
    make_repo(tmp_path, CALC)
    (tmp_path / "calc.py").write_text(FIXED_BUT_BREAKING)
    return tmp_path / "calc.py"


async def test_claude_code_and_codex_are_sent_back_but_not_for_ever(cli, source, monkeypatch, use_environment):
    use_environment(cli.env)
    monkeypatch.setattr(stop_hook, "MOST_RETURNS", 1)

    async def stop(was_sent_back):
        return await stop_hook.answer(stop_hook.Stop(str(source.parent / "tests"), was_sent_back), None, PYTEST)

    reply = await stop(False)
    assert reply["decision"] == "block" and DOUBLE in reply["reason"]
    assert (list(await stop(True)), await stop(False)) == (["systemMessage"], {})
    assert len(cli("runs", "--repo", source.parent, "--json").json) == 1

    source.write_text(f"{FIXED_BUT_BREAKING}# Another try.\n")
    assert list(await stop(True)) == ["systemMessage"]
    source.write_text(FIXED)
    assert await stop(True) == {}


def test_cursor_gets_a_follow_up_unless_the_user_stopped_it(cli, source):
    def stop(status):
        payload = {"hook_event_name": "stop", "workspace_roots": [str(source.parent)], "loop_count": 0}
        return cli("stop-hook", "--test", PYTEST, stdin=json.dumps(payload | {"status": status})).json

    assert stop("aborted") == {}
    assert DOUBLE in stop("completed")["followup_message"]


def test_a_folder_that_cannot_be_checked_does_not_hold_the_agent(cli, tmp_path):
    result = cli("stop-hook", stdin=json.dumps({"hook_event_name": "Stop", "cwd": str(tmp_path)}))
    assert (result.status, list(result.json)) == (0, ["systemMessage"])

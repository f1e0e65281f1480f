"""The official client drives each tool of the real `patchtrail mcp`."""

import re
import sys
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

from patchtrail import demo
from patchtrail.cli.agents.mcp_server import create_server
from patchtrail.demo.scripted import ScriptedModel
from tests.support.calc_project import CALC, DOUBLE, FIXED, FIXED_BUT_BREAKING, PYTEST
from tests.support.challenges import FINDING, finds, flawed, rules
from tests.support.cli import KEY
from tests.support.repos import git, make_repo
from tests.support.scripts import node, plan, script


def variables(cli, model):
    return cli.env | ({"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": KEY, "PATCHTRAIL_MODEL": "x"} if model else {})


@asynccontextmanager
async def connected(cli, repo, *words, model=None):
    arguments = ["-P", "-m", "patchtrail", "mcp", *words]
    started = StdioServerParameters(command=sys.executable, args=arguments, env=variables(cli, model), cwd=repo)
    async with Client(started) as client:
        yield client


async def said(client, tool, *, progress=None, fails=False, **arguments):
    """The tool's text, once its run has ended or asked."""
    result = await client.call_tool(tool, arguments, progress_callback=progress)
    [content] = result.content
    assert result.is_error == fails, content.text
    if running := re.match(r"Run (\w+): running", content.text):
        return await said(client, "follow", run_id=running[1])
    return content.text


async def test_an_agent_learns_of_the_test_that_it_broke_and_mends_it(cli, tmp_path):
    repo, heard = tmp_path / "calc", []
    make_repo(repo, CALC)

    async def progress(done, _, message):
        heard.append(done)

    async with connected(cli, repo, "--test", PYTEST) as client:
        assert "calc.py:1" in await said(client, "locate", issue="add(2, 1) gives 1")
        assert "Nothing has changed" in await said(client, "check", fails=True)

        (repo / "calc.py").write_text(FIXED_BUT_BREAKING)
        refusal = await said(client, "check", progress=progress)
        assert "refused" in refusal and DOUBLE in refusal and "6 != 4" in refusal and len(refusal) < 2500
        assert heard and heard == sorted(set(heard))

        git(repo, "tag", "start")
        git(repo, "commit", "-qam", "Break it")
        (repo / "calc.py").write_text(FIXED)
        assert "passes" in await said(client, "check", base="start")
        assert "refused" in await said(client, "check", base="start", uncommitted=False)
        assert "PATCHTRAIL_MODEL" in await said(client, "fix", issue="It subtracts.", fails=True)
        assert "--allow=lint" in await said(client, "check", base="--allow=lint", fails=True)
    assert (repo / "calc.py").read_text() == FIXED


async def test_a_fix_outlasts_its_call_and_its_server_and_only_a_person_approves(cli, tmp_path, use_environment):
    repo = demo.create_repository(tmp_path / "portal")
    with ScriptedModel(script(plan=plan(node("portal/auth.py", risk="high")))) as model:
        use_environment(variables(cli, model))
        async with Client(create_server(str(repo), wait_s=0)) as impatient:
            [started] = (await impatient.call_tool("fix", {"issue": demo.ISSUE.read_text()})).content
        run_id = re.match(r"Run (\w+): running", started.text)[1]

        async with connected(cli, repo, model=model) as client:
            assert "--approve" in await said(client, "follow", run_id=run_id)
            assert "--approve" in await said(client, "follow", run_id=run_id, answer="I approve.")
            branch = cli("resume", run_id, "--approve", "--json", model=model).json["branch"]
            assert f"on the branch {branch}" in await said(client, "follow", run_id=run_id)

            waiting = await said(client, "fix", issue=demo.ISSUE.read_text())
            assert "cancelled" in await said(client, "cancel", run_id=re.match(r"Run (\w+): waiting", waiting)[1])
    assert git(repo, "status", "--porcelain") == b""


async def test_a_review_of_uncommitted_work_gives_its_finding_and_a_model_that_is_down_gives_no_verdict(cli, tmp_path):
    repo = demo.create_repository(tmp_path / "portal")
    (repo / "portal/auth.py").write_text(flawed((repo / "portal/auth.py").read_text()))
    with ScriptedModel({"challenge": [finds(FINDING)], "weigh": rules("matters")}) as model:
        async with connected(cli, repo, model=model) as client:
            found = await said(client, "review", issue="Renew the token when a page loads.")
            assert "refused" in found and "portal/auth.py:25" in found and "ConnectionError" in found
            assert "Renew the token when a page loads." in str(model.requests[0].body)

            model.script["challenge"] = [{"status": 401}]
            assert "no verdict" in await said(client, "review")

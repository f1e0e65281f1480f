"""The operator's ceilings hold, whatever a request or a repository asks for."""

from contextlib import aclosing

import pytest

from patchtrail.demo import ISSUE, create_repository, recorded_replies
from patchtrail.demo.scripted import ScriptedModel
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Settings
from patchtrail_gateway.limits import Limits
from tests.support.cluster import Cluster, until
from tests.support.repos import git, write_files


def test_a_run_gets_the_lower_of_each_limit_and_both_lists_of_protected_paths():
    limits = Limits.read({"PATCHTRAIL_BUDGET_USD": "2", "PATCHTRAIL_MAX_TOKENS": "500", "PATCHTRAIL_PROTECTED": "a/"})
    assert limits.applied_to(Settings()) == Settings(budget_usd=2, max_tokens=500, protected=("a/",))
    asked = Settings(budget_usd=1, max_tokens=501, max_iterations=9, protected=("b/", "a/"))
    assert limits.applied_to(asked) == asked.replace(max_tokens=500)
    assert limits.applied_to(Settings(protected=("a/", "!a/"))).protected == ("!a/", "a/")
    with pytest.raises(BadInput, match=r"(?i)budget_usd"):
        Limits.read({"PATCHTRAIL_BUDGET_USD": "plenty"})


async def test_a_gateways_budget_stops_runs_that_ask_for_more_and_forks_of_earlier_runs(tmp_path):
    with ScriptedModel(recorded_replies()) as model, Cluster(tmp_path, model) as cluster:
        repo = create_repository(tmp_path / "repos/demo")
        write_files(repo, {"patchtrail.toml": "budget_usd = 100\nmax_minutes = 100\n"})
        git(repo, "add", "-A")
        git(repo, "commit", "-qm", "Spend freely")
        issue = {"repo": str(repo), "title": "Signed out", "body": ISSUE.read_text()}
        cluster.ready(cluster.serve("all"))
        earlier = cluster.finished(cluster.post("issues", **issue))
        assert earlier["stop_reason"] == "completed"

        cluster.ready(cluster.serve("gateway", PATCHTRAIL_BUDGET_USD="0.001", PATCHTRAIL_MAX_MINUTES="5"))
        for run_id in (
            cluster.post("issues", **issue),
            cluster.post("issues", **issue, settings={"budget_usd": None}),
            cluster.post(f"runs/{earlier['run_id']}/forks", at="plan"),
        ):
            report = cluster.finished(run_id)
            assert (report["stop_reason"], report["usage"]["model_calls"]) == ("max_iterations", 1)
            assert "$0.001 budget" in report["failure"]["reason"]
        rerun = cluster.call(f"runs/{earlier['run_id']}/replay?rerun=true")["rerun"]
        async with aclosing(cluster.ledger()) as ledger:
            assert (await ledger.run(rerun)).settings.max_minutes == 5


def test_the_daily_budget_holds_all_runs_until_it_is_raised(tmp_path):
    with ScriptedModel(recorded_replies()) as model, Cluster(tmp_path, model) as cluster:
        issue = {"repo": str(create_repository(tmp_path / "repos/demo")), "title": "Out", "body": ISSUE.read_text()}
        cluster.ready(cluster.serve("all", PATCHTRAIL_DAILY_BUDGET_USD="0.001"))
        for calls in (1, 0):
            run_id = cluster.post("issues", **issue)
            until(lambda run_id=run_id: cluster.report(run_id)["task"]["status"] != "running")
            report = cluster.report(run_id)
            assert (report["task"]["status"], report["usage"]["model_calls"]) == ("waiting", calls)
            assert "daily budget of $0.001" in report["task"]["question"]

        cluster.ready(cluster.serve("gateway", PATCHTRAIL_DAILY_BUDGET_USD="100"))
        cluster.post(f"runs/{run_id}/resume", message="")
        assert cluster.finished(run_id)["stop_reason"] == "completed"

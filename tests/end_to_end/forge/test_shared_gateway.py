"""Webhooks at a shared gateway, which has a daily cap and a list of what it may read."""

import pytest

from tests.end_to_end.forge.fake_github import TOKEN
from tests.end_to_end.forge.service import SECRET
from tests.end_to_end.forge.team import eventually
from tests.support.challenges import FINDING, finds, flawed, rules
from tests.support.cluster import Cluster
from tests.support.demo_project import DemoProject
from tests.support.repos import git

pytestmark = pytest.mark.toolchain


def test_a_review_that_waits_at_the_daily_cap_keeps_its_check_open_until_a_mention(github, model, tmp_path):
    project = DemoProject(tmp_path / "portal")
    project.commit({"portal/auth.py": flawed(project.read())})
    git(project.repo, "push", "-q", github.repo, "HEAD:refs/heads/work")
    number = github.update_head(github.add_pull("work"))["number"]
    model.script |= {"challenge": [finds(FINDING)], "weigh": rules("matters")}
    forge = {"PATCHTRAIL_FORGE_URL": github.url, "PATCHTRAIL_FORGE_TOKEN": TOKEN, "PATCHTRAIL_WEBHOOK_SECRET": SECRET}

    with Cluster(tmp_path, model, variables=forge) as cluster:

        def mention_at(part, budget, allowed):
            cluster.ready(cluster.serve(part, PATCHTRAIL_DAILY_BUDGET_USD=budget, PATCHTRAIL_ALLOW=allowed))
            github.hook = f"{cluster.gateway.url}/webhooks", SECRET
            return github.add_comment(number, "maintainer", "@patchtrail")[1].result()

        mention_at("all", "0.000001", github.project)
        [review] = eventually(lambda: github.reviews[number])
        [check] = github.checks
        assert (check["status"], "daily budget" in review["body"]) == ("in_progress", True)

        # A project that is not allowed gets a receipt. After errors, GitLab would turn the webhook off.
        receipt = mention_at("gateway", "100", f"{github.url}/other")
        assert (receipt["run_id"], "PATCHTRAIL_ALLOW" in receipt["detail"]) == (None, True)
        cluster.gateway.kill()

        mention_at("gateway", "100", github.project)
        eventually(lambda: FINDING["at"] in review["body"])
        assert (github.checks, FINDING["at"] in check["output"]["summary"]) == ([check], True)

"""From the page's form to a merged pull request, on a real Gitea."""

import pytest
from playwright.async_api import expect

from patchtrail import demo
from tests.end_to_end.forge.gitea import running_gitea
from tests.end_to_end.forge.team import GiteaTeam
from tests.end_to_end.web.browsing import button, visit
from tests.support import scripts
from tests.support.in_process_stack import ISSUE

pytestmark = pytest.mark.toolchain
SECRET = "webhook-secret-0123456789"


@pytest.fixture
def team(tool, tmp_path):
    with running_gitea(tool("gitea")) as gitea:
        yield GiteaTeam(gitea, "portal", demo.create_repository(tmp_path / "portal"))


async def test_the_form_opens_a_pull_request_and_the_page_sees_it_merged(page, site, team):
    forge = {"site": {"kind": "gitea", "url": team.gitea.url}, "token": team.gitea.bot.token, "webhook_secret": SECRET}
    (await site.put("/v1/forge", json={"forge": forge})).raise_for_status()
    await site.put("/v1/model", json=site.credentials())
    hook = {"url": f"{site.url}/webhooks", "content_type": "json", "secret": SECRET}
    team.owner("POST", "/hooks", type="gitea", active=True, config=hook, events=["pull_request"])

    await visit(page, "/new")
    await page.get_by_role("combobox", name="Repository").fill(team.url)
    await page.get_by_label("Title").fill(ISSUE.title)
    await page.get_by_label("What is wrong").fill(ISSUE.body)
    await page.get_by_label("Open a pull request").check()
    await button(page, "Start the run").click()
    await expect(page.locator(".delivery a")).to_have_attribute("href", f"{team.url}/pulls/1")

    team.merge(1)
    await expect(page.locator(".top")).to_contain_text("Merged")
    assert scripts.FIX in team.read("portal/auth.py")

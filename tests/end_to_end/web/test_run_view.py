"""What the page shows of one run, and what a person can do there."""

import base64
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.end_to_end.web.browsing import button, downloaded, visit
from tests.support import scripts
from tests.support.in_process_stack import KEY
from tests.support.repos import git, write_files

pytestmark = pytest.mark.toolchain

NOISY_TEST = r"""
import unittest
from portal import auth

class Noisy(unittest.TestCase):
    def test_nothing_is_added(self):
        for number in range(750):
            print(f"\x1b[32mstep {number}\x1b[0m\x1b[K", flush=True)
        self.assertFalse(hasattr(auth, "ADDED"), "\n".join(map(str, range(750))))
"""


def commit(repo, files):
    write_files(Path(repo), files)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "More")


async def test_a_break_in_a_later_shard_shows_its_own_log_at_the_failure(page, site):
    request = site.issue()
    repo = request["repo"]
    # The first shard runs what imports the change, and this test hides that it does.
    hidden = NOISY_TEST.replace("from portal import auth", "auth = __import__('por' + 'tal.au' + 'th', fromlist=['x'])")
    padding = "# A first run guesses from a file's size whether the suite is worth splitting.\n" * 2000
    commit(repo, {"tests/test_zz_noisy.py": f"{hidden}\n{padding}\n"})
    with Path(repo, "portal/auth.py").open("a") as source:
        source.write("ADDED = 1\n")
    patch = base64.b64encode(git(repo, "diff")).decode()
    run = await site.rested(
        await site.start("/v1/checks", {"repo": repo, "patch": patch, "search_path": request["search_path"]})
    )
    assert len([span for span in await site.json(f"/v1/runs/{run['run_id']}/timeline") if span["stage"] == "test"]) > 2

    await visit(page, f"/runs/{run['run_id']}")
    await expect(page.locator("#tests")).to_contain_text("passed before, fails now")
    await expect(page.locator(".run-log.good")).to_contain_text("On the base")
    log = page.locator(".run-log.bad")
    await log.scroll_into_view_if_needed()
    await expect(log.locator("mark")).to_contain_text("FAIL: test_nothing_is_added")
    await expect(log.locator("mark")).to_be_in_viewport()
    await expect(log.locator("span.good").first).to_have_text("step 0")
    await expect(log).not_to_contain_text("␛")
    assert b"\x1b[32mstep 749" in await downloaded(page, button(log, "Download"))
    await button(log, "Enlarge").click()
    await expect(page.get_by_role("dialog").locator("mark")).to_be_in_viewport()


async def test_a_completed_run_gives_its_patch_and_a_command_that_merges_it(page, site):
    run = await site.fix(repo=site.new_repo("it's here"))
    await visit(page, f"/runs/{run['run_id']}")
    await expect(page.locator(".delivery")).to_contain_text(f"on the branch {run['branch']}")
    await expect(page.locator(".delivery")).to_contain_text("It merges nothing")
    patch = await downloaded(page, button(page, "Download the patch"))
    subprocess.run(["git", "apply", "--check"], input=patch, cwd=run["repo"], check=True)
    subprocess.run(shlex.split(await page.locator(".copyable code").inner_text()), check=True)
    assert scripts.FIX in Path(run["repo"], "portal/auth.py").read_text()


async def test_a_run_that_made_no_branch_says_how_to_apply_it_and_a_long_path_wraps(page, site):
    script = scripts.script()
    long_path = "tests/test_a_session_that_is_refreshed_x.py"
    old_path = script["diagnose"][0]["calls"][0]["path"]
    request = site.issue(mode="none")
    git(request["repo"], "mv", old_path, long_path)
    commit(request["repo"], {})
    request |= site.credentials(scripts.replaced(script, old_path, long_path))
    run = await site.rested(await site.start("/v1/issues", request))
    await page.set_viewport_size({"width": 390, "height": 800})
    await visit(page, f"/runs/{run['run_id']}")
    await expect(page.locator(".copyable code")).to_have_text(f"git apply patchtrail-{run['run_id']}.diff")
    note = await page.locator(".file", has_text=long_path).locator(".outcome").bounding_box()
    assert note["height"] < 45 and await page.evaluate("document.documentElement.scrollWidth") <= 390


async def test_seven_tabs_follow_a_stage_whose_clock_runs_until_it_is_cancelled(page, site):
    pause = scripts.Pause(scripts.script()["analyze"][0])
    run_id = await site.start("/v1/issues", site.issue(scripts.script(analyze=[pause])))
    tabs = [page] + [await page.context.new_page() for _ in range(6)]
    for tab in tabs:
        await visit(tab, f"/runs/{run_id}")
        await expect(tab.locator(".headline")).to_contain_text("Analysing the issue")
    stage = page.locator(".timeline li", has_text="analyze")
    await expect(stage).to_contain_text("Waiting for the model")
    await expect(stage).not_to_contain_text(re.search(r"[\d.]+ m?s", await stage.inner_text())[0])
    await button(tabs[-1], "Cancel run").click()
    for tab in tabs:
        await expect(tab.locator(".headline")).to_contain_text("Cancelled")
    pause.released.set()
    await expect(stage).to_contain_text(re.compile(r"\d\.\d s"))


async def test_a_colleagues_verdict_is_shown_and_never_replaced_unseen(page, site):
    run = await site.fix()
    run_id = run["run_id"]
    await visit(page, f"/runs/{run_id}")
    await expect(button(page, "Accept")).to_be_visible()
    await page.route("**/events*", lambda route: route.fulfill(body=""))
    await site.start(f"/v1/runs/{run_id}/send-back", {"artifact": "description", "reason": "Say more."})
    await button(page, "Accept").click()
    await expect(page.get_by_role("alert")).to_contain_text("sent back since you opened it")
    await page.unroute("**/events*")
    await expect(page.locator(".kin")).to_contain_text("Sent back")
    await expect(button(page, "Accept")).to_have_count(0)
    assert (await site.json(f"/v1/runs/{run_id}"))["verdict"] == "sent_back"


async def test_the_same_reason_starts_a_new_run_once_the_first_has_failed(page, site):
    refusal = {"status": 401, "body": "{}"}
    replies = [scripts.patch()[0], refusal, refusal]
    run = await site.fix(scripts.script(code=[lambda _: replies.pop(0)]))
    children = set()
    for _ in range(2):
        await visit(page, f"/runs/{run['run_id']}")
        await button(page, "Send back…").click()
        await page.get_by_label("Reason").fill("Again.")
        await button(page, "Send back").click()
        await expect(page.locator(".headline")).to_contain_text("Failed while writing the patch")
        children.add(page.url)
    assert len(children) == 2


async def test_a_key_is_given_without_being_stored(page, site):
    request = site.issue()
    del request["key"]
    run = await site.rested(await site.start("/v1/issues", request))
    await visit(page, f"/runs/{run['run_id']}")
    await page.get_by_label("Key for").fill(KEY)
    await expect(page.get_by_label("Your answer")).to_have_count(0)
    await button(page, "Resume").click()
    await expect(page.locator(".headline")).to_contain_text("gates passed")
    assert site.model.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY not in (await site.get(f"/v1/runs/{run['run_id']}/bundle")).text

"""The list of runs, the metrics, and the form that starts a run."""

import re

import pytest
from playwright.async_api import expect

from tests.end_to_end.web.browsing import button, visit
from tests.support import scripts
from tests.support.in_process_stack import ISSUE

pytestmark = pytest.mark.toolchain

REFUSING = {"analyze": [{"status": 401, "body": "{}"}]}


async def test_a_run_is_found_by_title_and_folder_and_the_list_keeps_its_place(page, site):
    first, second = site.issue(REFUSING), site.new_repo()
    for number in range(8):
        await site.rested(await site.start("/v1/issues", first | {"title": f"Issue {number} of 100%"}))
    await site.rested(await site.start("/v1/issues", first | {"title": "A Needle here", "repo": second}))
    await page.set_viewport_size({"width": 900, "height": 260})
    await visit(page, "/")
    rows = page.locator(".runs tbody tr")

    await rows.first.get_by_role("link").focus()
    await page.mouse.wheel(0, 300)
    await page.wait_for_function("() => scrollY === 300")
    await site.rested(await site.start("/v1/issues", first | {"title": "The newest"}))
    await expect(rows.first).to_contain_text("The newest")
    await rows.nth(6).get_by_role("link").scroll_into_view_if_needed()
    place = await page.evaluate("scrollY")
    assert place >= 300
    await rows.nth(6).get_by_role("link").click()
    await expect(page.locator(".headline")).to_be_attached()
    await page.go_back()
    await page.wait_for_function(f"() => Math.abs(scrollY - {place}) < 2")

    await page.get_by_label("Search").fill("here needle")
    await expect(rows).to_have_text([re.compile("A Needle here")])
    await page.get_by_label("Search").fill("%")
    await expect(rows).to_have_count(8)
    await page.get_by_label("Repository").select_option(label="/".join(second.split("/")[-2:]))
    await expect(page.get_by_text("No run matches.")).to_be_visible()
    await page.get_by_label("Search").fill("")
    await expect(rows).to_have_count(1)


async def test_the_form_names_a_mistake_in_view_and_keeps_the_text_through_a_reload_and_a_lost_reply(page, site):
    await site.put("/v1/model", json=site.credentials(REFUSING))
    await page.set_viewport_size({"width": 900, "height": 400})
    await visit(page, "/new")
    repo, title = page.get_by_role("combobox", name="Repository"), page.get_by_label("Title")
    await page.get_by_label("What is wrong").fill(ISSUE.body)
    await title.fill("Kept")
    for mistake, message in ((f"{site.folder}/missing", "There is no folder"), (" ", "Check the repo")):
        await repo.fill(mistake)
        await repo.press("Enter")
        await expect(page.get_by_role("alert")).to_contain_text(message)
        await expect(page.get_by_role("alert")).to_be_in_viewport()
        await expect(page.get_by_role("alert")).not_to_contain_text(re.compile("--repo|openapi|Idempotency"))

    async def lose_the_reply(route):
        await route.fetch()
        await route.abort()

    await repo.fill(folder := site.new_repo())
    for words in ("Changed", "Kept"):
        await title.fill(words)
        await page.route("**/v1/issues", lose_the_reply, times=1)
        await button(page, "Start the run").click()
        await expect(page.get_by_role("alert")).to_contain_text("does not answer")
    await page.reload()
    await expect(page.get_by_label("What is wrong")).to_have_value(ISSUE.body)
    await button(page, "Start the run").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Kept")
    assert [run["title"] for run in (await site.json("/v1/runs", repo=folder))["runs"]] == ["Kept", "Changed"]


async def test_metrics_say_what_they_count_and_give_the_cost_that_is_known(page, site):
    priced = await site.fix()
    await site.post(f"/v1/runs/{priced['run_id']}/accept")
    request = site.issue(scripts.with_replan(), repo=priced["repo"], settings={"max_iterations": 1})
    request["model"]["prices"] = {}
    await site.rested(await site.start("/v1/issues", request))
    await visit(page, "/metrics")
    await page.get_by_label("Repository").select_option(priced["repo"])
    cost = page.locator(".metric", has_text="Cost per merged PR")
    await expect(cost.locator(".value")).to_contain_text("≥ $")
    await expect(cost).to_contain_text(f"${priced['usage']['cost_usd']:.2f} is known")
    await expect(page.locator(".metric", has_text="Patches that applied").locator(".value")).to_contain_text("100%")

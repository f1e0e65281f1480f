"""The page in a real browser, against a real stack."""

import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from patchtrail.demo import recorded_replies
from tests.end_to_end.web.browsing import button, visit
from tests.support import scripts
from tests.support.challenges import FINDING, finds, flawed, rules
from tests.support.in_process_stack import ISSUE, TOKEN
from tests.support.repos import git

pytestmark = pytest.mark.toolchain

MARKUP = '<img src=x onerror="window.struck=1"><script>window.struck=1</script><b>bold</b> @octocat'


async def test_post_an_issue_watch_it_send_the_patch_back_and_accept_the_next(page, site):
    pause = scripts.Pause(scripts.patch()[0])
    better = scripts.patch(f"{scripts.FIX}  # The guard reads the token next.")[0]
    script = scripts.script(code=[lambda request: better if "Say why" in str(request.body) else pause(request)])
    await site.put("/v1/model", json=site.credentials(script))
    await visit(page, "/new")
    await page.get_by_role("combobox", name="Repository").fill(repo := site.new_repo())
    await page.get_by_label("Title").fill(ISSUE.title)
    await page.get_by_label("What is wrong").fill(ISSUE.body)
    await button(page, "Start the run").click()

    await expect(page.locator(".headline")).to_contain_text("Writing the patch")
    await expect(page.locator("#cause li.confirmed")).to_contain_text("without awaiting it")
    await expect(page.locator("#cause li.refuted")).to_contain_text("route_guard does not wait")
    await expect(page.locator(".run-log.bad")).to_contain_text("AssertionError")
    pause.released.set()

    await expect(page.locator(".headline")).to_contain_text("All 6 gates passed")
    await expect(page.locator(".run-log.good")).to_contain_text("OK")
    await expect(page.locator("#patch tr.added mark")).to_have_text("await")
    await expect(page.locator(".timeline li", has_text="diagnose")).to_contain_text("$0.0")
    await page.locator(".gates li", has_text="ROOT").get_by_role("button").last.click()
    await expect(page.get_by_role("dialog", name=re.compile("Diagnosed"))).to_contain_text("must_pass")
    await page.keyboard.press("Escape")
    first = page.url.rpartition("/")[2]

    await button(page, "Send back…").click()
    await page.get_by_label("Reason").fill("Say why the order matters.")
    await button(page, "Send back").click()
    await expect(page.locator(".kin")).to_contain_text(f"Redoes {first}")
    await expect(page.locator("#patch")).to_contain_text("The guard reads the token next.")
    await button(page, "Accept").click()
    await expect(page.locator(".top")).to_contain_text("Accepted")

    runs = (await site.json("/v1/runs", repo=repo))["runs"]
    assert [(run["verdict"], run["parent"]) for run in runs] == [("accepted", first), ("sent_back", None)]
    await page.get_by_role("link", name="Metrics").click()
    await page.get_by_label("Repository").select_option(repo)
    await expect(page.locator(".metric", has_text="PR acceptance rate").locator(".value")).to_have_text("50%1 of 2")
    await expect(page.locator(".metric", has_text="Issue resolution rate")).to_contain_text("No data")


async def test_an_answer_is_shown_with_its_command(page, site):
    await site.put("/v1/model", json=site.credentials(scripts.answering()))
    await visit(page, "/new")
    await page.get_by_role("combobox", name="Repository").fill(site.new_repo())
    await page.get_by_label("Title").fill("How long does a token last?")
    await button(page, "Start the run").click()
    await expect(page.locator(".headline")).to_contain_text("Answered.")
    await expect(page.locator("#answer .output")).to_contain_text("900 seconds")


async def test_markup_and_escapes_stay_text_everywhere(page, site):
    script = recorded_replies()
    edit, submit = script["diagnose"][0]["calls"]
    edit["text"] = edit["text"].replace("LIFETIME\n", f"LIFETIME\n        print({MARKUP!r} + '\\x1b[2J')\n")
    submit["hypotheses"][0]["claim"] += MARKUP
    script["plan"][0]["calls"][0]["nodes"][0]["change"] += MARKUP
    script["review"][0]["calls"][0]["reason"] += MARKUP
    # An issue is read as it renders, so only markup that it shows as code reaches the page.
    run = await site.fix(script, title=MARKUP, body=f"`{MARKUP}` \x1b[31m \u202e [a](javascript:alert(1))")
    await visit(page, f"/runs/{run['run_id']}")
    for part in ("h1", "#cause", "#patch", "#tests", "#plan", "#review", "#issue"):
        await expect(page.locator(part)).to_contain_text(MARKUP)
    await expect(page.locator("#issue")).to_contain_text("␛[31m <U+202E> [a](javascript:alert(1))")
    assert await page.locator("main :is(img, script), main b:text('bold'), main a:not([href^='#'])").count() == 0
    await page.get_by_role("link", name="Runs").click()
    await expect(page.locator(".runs a").first).to_have_text(MARKUP)
    assert await page.evaluate("window.struck") is None
    # Even a slip in the page's own code could not turn text into markup.
    slip = "try { document.body.innerHTML = '<i>' } catch (error) { error.name }"
    assert await page.evaluate(slip) == "TypeError"


async def test_a_failure_says_why_and_what_to_do_and_fits_a_phone(page, site):
    run = await site.fix(scripts.with_replan(), settings={"max_iterations": 1})
    await page.set_viewport_size({"width": 360, "height": 740})
    await visit(page, f"/runs/{run['run_id']}")
    await expect(page.locator(".headline")).to_contain_text("Failed while comparing the test results.")
    await expect(page.locator(".reason code")).to_have_text(f"patchtrail retry {run['run_id']}")
    await expect(page.locator(".lead")).not_to_contain_text(re.compile("Rollback|working tree|Owner"))
    await expect(page.locator("#tests")).to_contain_text("still fails")
    await expect(page.locator("#patch tr.added").first).to_contain_text("pass")
    await expect(button(page, "Accept")).to_have_count(0)
    for link, shown in ((None, ".reason"), ("Runs", ".runs"), ("Metrics", ".metrics"), ("New issue", "form")):
        if link:
            await page.get_by_role("link", name=link).click()
        await expect(page.locator(shown).first).to_be_visible()
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360

    await visit(page, f"/runs/{run['run_id']}")
    await button(page, "Try again").click()
    await expect(page.locator(".headline")).to_contain_text("gates passed")


async def test_a_question_is_answered_and_the_run_cancelled_by_keyboard(page, site):
    pause = scripts.Pause(scripts.patch()[0])
    run = await site.fix(scripts.script(plan=scripts.plan(scripts.node("portal/auth.py", risk="high")), code=[pause]))
    await visit(page, f"/runs/{run['run_id']}")

    async def tab_to(target):
        await expect(target).to_be_visible()
        for _ in range(150):
            if await target.evaluate("element => element === document.activeElement"):
                return
            await page.keyboard.press("Tab")
        raise AssertionError("Tab never gets there")

    await tab_to(page.get_by_label("Or say what to do instead"))
    await page.keyboard.type("yes")
    await page.keyboard.press("Control+Enter")
    await expect(page.get_by_label("Or say what to do instead")).to_be_empty()
    await tab_to(button(page, "Approve"))
    await page.keyboard.press("Enter")
    await expect(page.locator(".headline")).to_contain_text("Writing the patch")
    await tab_to(button(page, "Cancel run"))
    await page.keyboard.press("Enter")
    await expect(page.locator(".headline")).to_contain_text("Cancelled")
    pause.released.set()


async def test_signing_in_and_out(page):
    await page.goto("/#/new")
    await page.get_by_label("Token").fill("wrong")
    await button(page, "Sign in").click()
    await expect(page.get_by_role("alert")).to_have_text("That token was refused.")
    await visit(page, "/new")
    await expect(page.get_by_role("heading", name="New issue")).to_be_visible()
    assert TOKEN not in page.url
    await button(page, "Sign out").click()
    await page.reload()
    await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


async def test_a_pasted_patch_is_reviewed_and_its_finding_shown(page, site):
    source = Path(repo := site.new_repo(), "portal/auth.py")
    source.write_text(flawed(source.read_text()))
    await site.put("/v1/model", json=site.credentials({"challenge": [finds(FINDING)], "weigh": rules("matters")}))
    await visit(page, "/review")
    await page.get_by_label("A pull request's URL").fill(git(repo, "diff").decode())
    await page.get_by_role("combobox", name="Repository").fill(repo)
    await button(page, "Start the review").click()
    await expect(page.locator(".headline")).to_contain_text("1 finding.")
    for shown in (FINDING["summary"], "portal/auth.py:25", "Invoices for ada", "ConnectionError"):
        await expect(page.locator("#findings")).to_contain_text(shown)

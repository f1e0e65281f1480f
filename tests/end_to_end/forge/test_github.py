"""The GitHub adapter, against a stand-in that GitHub's own API description holds to account."""

import asyncio
import os
import re
import signal
import time

import jsonschema_rs
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from patchtrail.local.state_files import StackFiles
from patchtrail_contracts.errors import BadInput, Unavailable
from patchtrail_contracts.sandbox import Origin
from patchtrail_contracts.settings import Site, Topic
from patchtrail_forge import rest_client
from patchtrail_forge.access import ForgeAccess
from patchtrail_forge.account import account_in
from patchtrail_forge.adapters.github import GitHub
from patchtrail_forge.git_remote import Remote
from patchtrail_forge.github_api import api_root
from patchtrail_forge.port import (
    Account,
    Annotation,
    Check,
    CheckFailed,
    Closed,
    Comment,
    Commented,
    ForgeError,
    Labelled,
    Pushed,
)
from patchtrail_gateway.context import Forbidden, GatewayContext
from patchtrail_gateway.forges import fetch
from patchtrail_gateway.webhooks import failed_checks
from patchtrail_gateway.webhooks.ignored import Ignored
from patchtrail_runtime.keyring import Keyring
from patchtrail_sandbox.environments.working_copies import WorkingCopies
from tests.end_to_end.forge.fake_github import (
    APP_ID,
    APP_SLUG,
    BOT,
    PERSONAL_TOKEN,
    READ_TOKEN,
    TOKEN,
    FakeGitHub,
    app_key,
    pem,
    post,
)
from tests.end_to_end.forge.stand_in import HANG_UP
from tests.support.http_server import answering as answering_with
from tests.support.repos import git, make_repo
from tests.support.scripts import answering, call, node, patch, plan, reply

pytestmark = pytest.mark.toolchain


@pytest.fixture
def account(github):
    return Account(Site("github", github.url), READ_TOKEN)


@pytest.fixture
def forge(github, account):
    return GitHub(account.replace(token=TOKEN), github.project)


@pytest.fixture
def shared(ledger, trees, cache, github, account):
    forges = ForgeAccess(Keyring(), trees, account)
    return GatewayContext(ledger, trees, cache, "token", None, allowed=(f"{github.url}/acme",), forges=forges)


@pytest.fixture
def fix(cli, github, model):
    def run(token=TOKEN):
        variables = {"GITHUB_SERVER_URL": github.url, "GITHUB_TOKEN": token}
        return cli("fix", f"{github.project}/issues/1", "--pr", "--json", model=model, env=variables)

    return run


def test_the_description_can_refuse(description):
    with pytest.raises(jsonschema_rs.ValidationError):
        description.check_request("POST", "/repos/a/b/pulls", {}, {"head": "x", "title": "No base"})
    with pytest.raises(KeyError):
        description.check_request("GET", "/repos/a/b/pulls", {"limit": "50"}, None)
    with pytest.raises(jsonschema_rs.ValidationError):
        description.reply("GET", "/repos/a/b/pulls/1", 200, {"state": "merged"})
    assert api_root("https://github.com") == description.server


def test_one_pull_request_though_the_stack_is_killed_after_each_effect(cli, github, fix):
    effects = {"git-receive-pack", "pulls", "comments"}

    def kill(method, path):
        if method == "POST" and (effect := path.rpartition("/")[2]) in effects:
            effects.remove(effect)
            os.kill(StackFiles(cli.home).read().pid, signal.SIGKILL)
            return HANG_UP
        return None

    github.after = kill
    github.comments.append(post(1, "visitor", "<!-- patchtrail status -->\nNot the bot's."))
    result = fix()
    assert (result.status, effects) == (0, set()), result.stdout
    [pull], [planted, status] = github.pulls, github.comments
    assert f"Closes {github.project}/issues/1" in pull["body"]
    assert git(github.repo, "rev-parse", pull["head"]["ref"]).decode().strip() == result.json["commit"]
    assert pull["html_url"] in status["body"] and "Not the bot's" in planted["body"]


def test_a_read_token_and_an_open_pull_request_each_stop_a_run_before_the_model(cli, github, fix, model):
    result = fix(READ_TOKEN)
    assert (result.status, result.json["failure"]["class"]) == (3, "permission")
    cli("cancel", result.json["run_id"])
    mark = f"<!-- patchtrail issue {github.project}/issues/1 -->"
    github.add_pull("a-strangers", body=mark, fork=True)
    earlier = github.add_pull("patchtrail/of-an-earlier-job", body=mark)
    result = fix()
    assert result.status == 1 and f"{earlier['html_url']} is already open" in result.json["failure"]["reason"]
    assert model.requests == []


async def test_the_issue_has_every_page_of_comments_but_the_hidden_and_the_bots(shared, github):
    github.comments = [post(number, "maintainer", f"Remark {number}.") for number in range(230)]
    github.comments[3] |= {"minimized": {"reason": "spam"}}
    github.comments[4] |= {"user": BOT}
    github.comments[5] |= {"body": "Remark 5.\n\n<!-- Remark 1000. Never closed"}
    github.comments[6] |= {"user": None}
    issue = await fetch.fetch_issue(shared, f"{github.project}/issues/1")
    assert [number for number in (*range(230), 1000) if f"Remark {number}." not in issue.body] == [3, 4, 6, 1000]

    github.comments = [post(number, "reporter", f"Remark {number}." + "x" * 60_000) for number in range(5)]
    issue = await fetch.fetch_issue(shared, f"{github.project}/issues/1")
    assert [number for number in range(5) if f"Remark {number}." in issue.body] == [2, 3, 4]
    assert "left out" in issue.body


async def test_outsiders_comments_are_left_out_unless_asked_for(shared, github, account):
    async def heard():
        body = (await fetch.fetch_issue(shared, f"{github.project}/issues/1")).body
        return re.findall(r"(\w+) wrote", body)

    people = {"reporter": "NONE", "visitor": "CONTRIBUTOR", "maintainer": "NONE", "reader": "MEMBER"}
    github.comments = [post(1, login, "Words.", author_association=shown) for login, shown in people.items()]
    assert await heard() == ["reporter", "maintainer"]
    github.tells_permissions = False
    assert await heard() == ["reporter", "reader"]
    shared.forges.set_operator(account_in({"GITHUB_SERVER_URL": github.url, "PATCHTRAIL_COMMENTS": "all"}))
    assert await heard() == list(people)
    with pytest.raises(BadInput, match="`team` or `all`"):
        account_in({"PATCHTRAIL_COMMENTS": "yes"})


async def test_a_demand_for_signatures_is_found_in_a_ruleset_or_a_branch_protection(forge, github):
    github.rules = [{"type": "creation"}]
    assert not await forge.demands_signatures("main")
    github.protection = {"enabled": True}
    assert await forge.demands_signatures("main")
    github.protection, github.rules = None, [{"type": "required_signatures"}]
    assert await forge.demands_signatures("main")


def test_an_answer_goes_in_the_status_comment(github, fix, model):
    model.script.update(answering())
    assert (fix().status, github.pulls) == (4, [])
    [status] = github.comments
    assert all(part in status["body"] for part in ("**Answered.**", "minutes, `@all`.", "```\n900 seconds\n```"))


def test_a_description_is_cut_to_what_github_takes(github, fix, model):
    names = [f"docs/{'long-name-' * 20}/{'long-name-' * 15}{number}.md" for number in range(170)]
    creations = [call("edit", path=name, text="Words.\n") for name in names]
    model.script["plan"] = plan(node("portal/auth.py", *names))
    model.script["code"] = [reply(*creations, *patch()[0]["calls"])]
    result = fix()
    assert result.status == 0, result.stdout
    [pull] = github.pulls
    assert len(pull["body"]) < 65_536
    assert all(part in pull["body"] for part in ("left out to fit", "✅ passes", "Closes ", "6 of 6 gates"))


def test_a_send_back_closes_the_first_pull_request_once_though_the_answer_is_lost(cli, github, fix, model):
    first = fix().json

    def lose_the_answer(method, path):
        if method == "POST" and path.endswith("/issues/2/comments"):
            return HANG_UP
        return None

    github.after = lose_the_answer
    second = cli("send-back", first["run_id"], "description", "--reason", "Again.", "--json", model=model)
    assert (second.status, cli("resume", second.json["run_id"], model=model).status) == (3, 0)
    assert [pull["state"] for pull in github.pulls] == ["closed", "open"]
    assert ["#3 supersedes it" in comment["body"] for comment in github.pull_comments[2]] == [True]


async def test_red_ci_starts_no_run_without_a_log(shared, github, forge):
    personal = GitHub(Account(Site("github", github.url), PERSONAL_TOKEN), github.project)
    job = CheckFailed("abc", "test", job=6)
    with pytest.raises(Ignored, match="no log"):
        await failed_checks.log_of(forge, CheckFailed("abc", "external"))
    with pytest.raises(Ignored, match="cannot be read"):
        await failed_checks.log_of(personal, job)
    with answering_with(404) as storage, pytest.raises(Unavailable, match="not there yet"):
        github.storage = storage.url
        await failed_checks.log_of(forge, job)
    github.refusals = [(403, {"Retry-After": "3600"}, "API rate limit exceeded")]
    with pytest.raises(Unavailable, match="rate limit"):
        await failed_checks.log_of(forge, job)
    with pytest.raises(Ignored, match="own"):
        await failed_checks.follow_up_on_check(shared, forge, github.project, job.replace(name="patchtrail/review"))


async def test_rate_limits_are_waited_out_or_named(forge, github, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    def spent(seconds):
        return 403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + seconds)}, "Exceeded"

    monkeypatch.setattr(rest_client, "sleep", sleep)
    github.refusals = [(429, {"retry-after": "7"}, "Slow down"), (403, {}, "You have exceeded a secondary rate limit")]
    await forge.add_comment(Topic(1), "Once.")
    assert (waits, len(github.comments)) == ([7, 60], 1)
    github.refusals = [spent(40), (502, {}, "Bad gateway")]
    assert await forge.may_write("maintainer")
    assert 10 < waits[2] <= 40
    github.refusals = [spent(3000)]
    with pytest.raises(ForgeError, match=r"rate limit .* more seconds"):
        await forge.issue(1)
    github.refusals = [(502, {}, f"Bad gateway for {TOKEN}")]
    with pytest.raises(ForgeError, match=r"502.*for \[redacted\]"):
        await forge.add_comment(Topic(1), "A POST that may have arrived is not sent again.")
    assert len(waits) == 4


async def test_a_shared_gateway_reads_only_whole_allowed_prefixes(shared, github, account, trees):
    for url in (f"{github.url}/acme-private/portal", f"{github.url}/other/acme", f"file://{github.repo}"):
        with pytest.raises(Forbidden):
            await fetch.clone(shared, url)
    with pytest.raises(Forbidden):
        await fetch.fetch_issue(shared, f"{github.url}/acme2/portal/issues/1")
    with pytest.raises(Forbidden):
        await fetch.clone(shared, github.project, account)
    assert github.requests == []
    assert "portal/auth.py" in await trees.entries((await fetch.clone(shared, github.project)).tree)


async def test_only_public_submodules_that_are_allowed_on_the_same_server_are_read(shared, github, trees, tmp_path):
    def publish(name, submodules):
        listed = "".join(f'[submodule "{path}"]\npath = {path}\nurl = {url}\n' for path, (url, _) in submodules.items())
        repo = make_repo(tmp_path / name, {"name.txt": name, ".gitmodules": listed})
        for path, (_, commit) in submodules.items():
            git(repo, "update-index", "--add", "--cacheinfo", "160000", commit, path)
        git(repo, "commit", "--allow-empty", "-m", "Add the submodules")
        git(repo, "clone", "-q", "--bare", ".", github.path_of(name))
        return git(repo, "rev-parse", "HEAD").decode().strip()

    github.git_refusal = lambda name, token, _: 401 if name == "acme/private" and not token else None
    with answering_with() as elsewhere:
        shared.allowed += (elsewhere.url,)
        inner = {"inner": (f"{github.url}/acme/inner", publish("acme/inner", {}))}
        submodules = {
            "vendor/library": ("../library", publish("acme/library", inner)),
            "private": ("../private", publish("acme/private", {})),
            "unlisted": ("../../other/unlisted", publish("other/unlisted", {})),
            "elsewhere": (f"{elsewhere.url}/acme/library", "1" * 40),
            "on-disk": (github.repo.as_uri(), "2" * 40),
        }
        publish("acme/app", submodules)
        snapshot = await fetch.clone(shared, f"{github.url}/acme/app")
    origin = Origin(snapshot.commit, submodules=snapshot.submodules)
    folder, _ = await WorkingCopies(trees, tmp_path / "cache").of(snapshot.tree, origin, None)
    assert {str(file.parent.relative_to(folder)): file.read_text() for file in folder.rglob("name.txt")} == {
        ".": "acme/app",
        "vendor/library": "acme/library",
        "vendor/library/inner": "acme/inner",
    }
    assert elsewhere.received == [] and git(folder, "ls-files", "vendor") == b"vendor/library\n"


async def test_a_token_goes_to_its_own_forge_alone(shared, forge, github, description, tmp_path):
    with FakeGitHub(description, github.repo, tmp_path / "other") as other:
        shared.allowed = (other.url,)
        await fetch.clone(shared, other.project)
        assert {authorization for _, _, authorization in other.requests} == {None}
        other.requests.clear()
        github.refusals = [(301, {"Location": f"{other.url}/api/v3/repos/acme/portal/issues/1"}, "Moved")]
        with pytest.raises(ForgeError, match="has moved"):
            await forge.issue(1)
        assert other.requests == []


async def test_webhooks_as_github_describes_them(forge, github):
    async def notice(name, **facts):
        return await forge.parse_webhook(*github.payload(name, **facts))

    issue, sender = {"number": 1, "updated_at": "now"}, {"login": "maintainer"}
    labelled = await notice("issues/labeled", issue=issue, label={"name": "patchtrail"}, sender=sender)
    assert labelled == Labelled("label/now", Topic(1), "maintainer", "patchtrail")
    commented = await notice("issue_comment/created", issue=issue, comment=post(9, "visitor", "Hello"))
    assert commented == Commented("issue_comment/9", Topic(1), Comment(9, "visitor", "Hello"))
    opened = await notice("issues/opened", issue=issue | post(5, "maintainer", "@patchtrail"))
    assert opened.comment == Comment(5, "maintainer", "@patchtrail")
    assert await notice("issues/closed", issue=issue | {"state_reason": "not_planned"}, sender=sender) == Closed(
        1, False, "maintainer", False
    )
    assert await notice("pull_request/closed", number=2, sender=sender) == Closed(2, True, "maintainer")
    pull = {"number": 2, "updated_at": "now", "head": {"sha": "abc"}}
    labelled = await notice("pull_request/labeled", pull_request=pull, label={"name": "patchtrail"}, sender=sender)
    assert labelled.topic == Topic(2, is_pull=True)
    pushed = await notice("pull_request/synchronize", number=2, pull_request=pull, sender=sender)
    assert pushed == Pushed(2, "maintainer")

    github.lines = [post(3, "maintainer", "Name this.", path="portal/auth.py", diff_hunk="@@ -1 +1 @@\n+x = 1")]
    github.lines[0]["pull_request_review_id"] = 4
    review = post(4, "maintainer", "Nearly.", state="changes_requested")
    given = await notice("pull_request_review/submitted", review=review, pull_request={"number": 2})
    assert [words in str(given.comments) for words in ("Nearly.", "portal/auth.py", "+x = 1", "Name this.")] == [
        True
    ] * 4
    assert await notice("pull_request_review/submitted", review=review | {"state": "approved"}) is None

    github.annotations = [{"path": "portal/app.py", "start_line": 3, "message": "Unused import"}]
    output = {"title": None, "summary": None, "text": None, "annotations_count": 1}
    check = {"id": 6, "name": "lint", "head_sha": "abc", "conclusion": "failure", "output": output}
    failed = await notice("check_run/completed", check_run=check)
    assert failed == CheckFailed("abc", "lint", output="portal/app.py:3: Unused import")
    assert await notice("check_run/completed", check_run=check | {"conclusion": "success"}) is None
    of_actions = check | {"app": {"slug": "github-actions"}}
    assert await notice("check_run/completed", check_run=of_actions) == CheckFailed("abc", "lint", job=6)
    job = {"id": 6, "name": "lint", "head_sha": "abc", "conclusion": "failure"}
    assert await notice("workflow_job/completed", workflow_job=job) == CheckFailed("abc", "lint", job=6)
    assert await notice("status", state="error", sha="abc", context="ci", description=None) is None

    forge = GitHub(Account(Site("github", github.url), PERSONAL_TOKEN), github.project)
    assert await notice("check_run/completed", check_run=check) == CheckFailed("abc", "lint")


def as_app(github, key, project=None):
    variables = {"GITHUB_SERVER_URL": github.url, "PATCHTRAIL_GITHUB_APP_ID": APP_ID, "PATCHTRAIL_GITHUB_APP_KEY": key}
    return GitHub(account_in(variables), project or github.project)


async def test_an_apps_token_is_used_until_it_is_about_to_expire(github, tmp_path):
    (tmp_path / "app.pem").write_text(pem(app_key()))
    forge = as_app(github, str(tmp_path / "app.pem"))
    github.token_lifetime_s = 200
    await forge.issue(1)
    github.token_lifetime_s = 3600
    github.comments = [post(1, BOT["login"], "Mark of another App's")]
    await forge.add_comment(Topic(1), "Mark")
    assert (await forge.own_comment(Topic(1), "Mark")).author == f"{APP_SLUG}[bot]"
    await as_app(github, pem(app_key()).replace("\n", "\\n")).issue(1)
    assert len(github.minted) == 2

    github.minted.clear()
    assert await asyncio.to_thread(Remote(github.project, forge._account).tip, "main")
    assert len(github.minted) == 1


async def test_an_app_that_is_set_up_wrongly_is_told_what_to_mend(github):
    for key, project, reason in [
        (pem(rsa.generate_private_key(65537, 2048)), None, "does not accept the key"),
        (pem(app_key())[:300], None, "not an RSA private key"),
        (pem(app_key()), f"{github.url}/acme/other", "is not installed on"),
        (pem(app_key())[40:], None, "no file that can be read"),
        ("", None, "set all or none"),
    ]:
        with pytest.raises(BadInput, match=reason) as refusal:
            await as_app(github, key, project).issue(1)
        assert not key or key[50:80] not in str(refusal.value)


async def test_a_run_has_one_check_run_and_a_token_that_may_not_write_it_says_so(forge, github):
    notes = (Annotation("error", "ruff", "Unused import", "portal/app.py", 3),) * 60
    done = Check("patchtrail/check", "run-1", "failed", "Refused", "Why.", (Annotation("error", "No", "file"), *notes))
    for check in (done.replace(state="running", annotations=()), done, done.replace(title="Again")):
        assert await forge.set_check("abc", check)
    [run] = github.checks
    assert (run["conclusion"], run["output"]["title"], len(run["output"]["annotations"])) == ("failure", "Refused", 50)
    assert not await GitHub(Account(Site("github", github.url), PERSONAL_TOKEN), github.project).set_check("abc", done)


async def test_write_access_and_the_state_of_a_pull_request(forge, github):
    assert [await forge.may_write(login) for login in ("maintainer", "visitor", "gone[bot]")] == [True, False, False]
    github.add_pull("topic").update(state="closed", merged_at="2026-01-01T00:00:00Z")
    pull = await forge.pull(2)
    assert (pull.branch, pull.open, pull.merged) == ("topic", False, True)
    assert (await forge.pull_from(github.project, "topic", "main"), await forge.open_pulls()) == (pull, [])

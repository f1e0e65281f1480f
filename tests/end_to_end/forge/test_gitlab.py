"""What is particular to GitLab. `test_every_forge.py` has what is not."""

import asyncio
import re

import pytest

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Site, Topic
from patchtrail_forge.access import ForgeAccess
from patchtrail_forge.adapters.gitlab import GitLab
from patchtrail_forge.git_remote import Remote
from patchtrail_forge.port import Account, Closed, Commented, ForgeError, Labelled, NewPull
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.forges import fetch
from patchtrail_runtime.keyring import Keyring
from tests.end_to_end.forge.fake_gitlab import TOKEN
from tests.support.pictures import png
from tests.support.repos import git


@pytest.fixture
def account(gitlab):
    return Account(Site("gitlab", gitlab.url), TOKEN)


@pytest.fixture
def forge(gitlab, account):
    return GitLab(account, gitlab.project)


@pytest.fixture
def shared(ledger, trees, cache, gitlab, account):
    forges = ForgeAccess(Keyring(), trees, account)
    return GatewayContext(ledger, trees, cache, "token", None, allowed=(gitlab.url,), forges=forges)


def test_the_description_can_refuse(gitlab_description):
    if not gitlab_description:
        pytest.skip("PATCHTRAIL_TEST_GITLAB_OPENAPI is not set")
    for wrong in [
        ("GET", "/projects/a/pulls", {}, None, 200, []),
        ("GET", "/projects/a/merge_requests", {"state": "open"}, None, 200, []),
        ("GET", "/projects/a/merge_requests", {}, None, 200, [{"diff_refs": {}}]),
        ("POST", "/projects/a/merge_requests", {}, {"title": "No branches"}, 201, {}),
    ]:
        with pytest.raises(AssertionError):
            gitlab_description.check(*wrong)


async def test_the_issue_has_its_teams_notes_in_order_and_its_uploads_but_nothing_internal(shared, gitlab, ledger):
    gitlab.uploads["a" * 32, "shot.png"] = png(1)
    gitlab.issue["description"] = f"![shot](/uploads/{'a' * 32}/shot.png) ![other](/uploads/{'a' * 32}/../../user)"
    gitlab.add_note("issues", 1, "reporter", "Remark 1.")
    for _ in range(200):
        gitlab.add_note("issues", 1, "maintainer", "mentioned in a project that the token cannot see", system=True)
    for note in gitlab.notes["issues", 1][100:200]:
        note["unreadable"] = True
    gitlab.add_note("issues", 1, "maintainer", "Remark 2.", internal=True)
    gitlab.add_note("issues", 1, "visitor", "Remark 3.")
    gitlab.add_note("merge_requests", 1, "maintainer", "Remark 4.")
    gitlab.add_note("issues", 1, "maintainer", "Remark 5.")
    issue = await fetch.fetch_issue(shared, f"{gitlab.project}/-/work_items/1")
    assert (re.findall(r"Remark (\d)|mentioned", issue.body), issue.url) == (["1", "5"], f"{gitlab.project}/-/issues/1")
    assert (len(issue.pictures), len(issue.unread_pictures)) == (1, 1)


async def test_a_confidential_issue_gets_no_merge_request_that_others_could_read(shared, gitlab):
    gitlab.issue["confidential"], url = True, f"{gitlab.project}/-/issues/1"
    with pytest.raises(BadInput, match="confidential"):
        await fetch.fetch_issue(shared, url, to_publish=True)
    assert await fetch.fetch_issue(shared, url)
    gitlab.about["visibility"] = "private"
    assert await fetch.fetch_issue(shared, url, to_publish=True)


async def test_a_draft_from_a_fork_is_found_again_and_its_text_commands_nothing(forge, gitlab, account):
    gitlab.add_fork()
    fork, text = f"{gitlab.url}/{gitlab.FORK}", "Words.\n/merge\n\n```\n/close\n```\n/usr/bin is a folder."
    git(gitlab.repo, "branch", "topic")
    git(gitlab.path_of(gitlab.FORK), "branch", "topic")
    await asyncio.to_thread(Remote(fork, account).try_push, "topic")
    with pytest.raises(ForgeError, match="403"):
        await asyncio.to_thread(Remote(gitlab.project, account).try_push, "topic")
    ours = await forge.add_pull(NewPull(fork, "topic", "main", "A change", text, draft=True))
    gitlab.add_merge_request(gitlab.NAME, "topic", "main", "A namesake")
    assert (ours.title, ours.from_fork, ours.body) == ("Draft: A change", True, text.replace("/merge", "\\/merge"))
    assert (await forge.pull_from(fork, "topic", "main"), await forge.open_pulls(fork)) == (ours, [ours])
    await forge.close_pull(1)
    assert [pull.number for pull in await forge.open_pulls()] == [2]
    assert (await forge.pull(1)).base == ours.head


async def test_a_push_rule_can_demand_signatures(forge, gitlab):
    assert not await forge.demands_signatures("main")
    gitlab.push_rule = {"reject_unsigned_commits": True}
    assert await forge.demands_signatures("main")


async def test_webhooks(forge, gitlab):
    async def notice(kind, told, **more):
        return await forge.parse_webhook({}, gitlab.payload(kind, "maintainer", object_attributes=told, **more))

    body = gitlab.payload("issue", "maintainer")
    sent = [{"x-gitlab-token": "secret"}, {"x-gitlab-token": "other"}, {}]
    assert [GitLab.signed_project(headers, body, "secret") for headers in sent] == [gitlab.project, None, None]

    issue, ours = {"id": 301, "iid": 1, "updated_at": "now", "description": "@patchtrail"}, [{"title": "Patchtrail"}]
    opened = issue | {"action": "open"}
    assert await notice("issue", opened, labels=ours) == Labelled("label/now", Topic(1), "maintainer", "patchtrail")
    assert isinstance(await notice("issue", opened, labels=[]), Commented)
    kept = {"labels": {"previous": ours, "current": [*ours, {"title": "bug"}]}}
    assert await notice("issue", issue | {"action": "update"}, labels=ours, changes=kept) is None
    assert await notice("merge_request", issue | {"action": "close"}) == Closed(1, True, "maintainer")

    note = {"id": 5, "note": "Hello", "noteable_type": "MergeRequest"}
    assert (await notice("note", note, merge_request={"iid": 1})).topic == Topic(1, is_pull=True)
    assert await notice("note", note | {"action": "update"}, merge_request={"iid": 1}) is None
    assert await notice("note", note | {"noteable_type": "Commit"}) is None

    job = {"id": 6, "name": "test", "status": "failed", "allow_failure": False, "failure_reason": "script_failure"}
    assert (await notice("pipeline", {"status": "failed", "sha": "abc"}, builds=[job])).commit == "abc"
    assert await notice("pipeline", {"status": "running"}, builds=[job]) is None
    lost = job | {"failure_reason": "runner_system_failure"}
    assert await notice("pipeline", {"status": "failed"}, builds=[lost]) is None
    with pytest.raises(BadInput, match="cannot be read"):
        await notice("note", {})

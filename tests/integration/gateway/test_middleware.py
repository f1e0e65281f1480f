"""The token, the limits and bad input, on a shared gateway."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from patchtrail_contracts.settings import ModelChoice
from patchtrail_gateway.api.middleware import Rate
from tests.support.in_process_stack import TOKEN, shared_site

# No worker runs here, so nothing is ever sent to it.
MODEL = ModelChoice("http://model.invalid/v1", "unused")
JSON = {"Content-Type": "application/json"}


@pytest.fixture
async def site(on):
    async with shared_site(on, model=MODEL) as client:
        yield client


def assert_problem(response, status):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status and response.json()["detail"]


async def test_only_health_and_the_page_answer_without_a_token(site):
    paths = (await site.json("/openapi.json"))["paths"]
    assert len(paths) > 20
    del site.headers["Authorization"], paths["/healthz"]
    for path, operations in paths.items():
        for method in operations:
            for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": b"Bearer \xff"}):
                assert_problem(await site.request(method, re.sub(r"\{\w+\}", "1", path), headers=headers), 401)
    assert_problem(await site.get("/v1/runs", params={"token": TOKEN, "access_token": TOKEN}), 401)
    for path in ("/healthz", "/", "/static/main.js"):
        assert (await site.get(path)).status_code == 200
    assert_problem(await site.get("/static/..%2f__init__.py"), 404)
    page = await site.get("/")
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert page.headers["referrer-policy"] == "no-referrer"


async def test_twenty_posts_at_once_with_one_key_make_one_run(site):
    issue, key = {"repo": site.new_repo(), "title": "Once", "body": ""}, {"Idempotency-Key": "once"}
    responses = await asyncio.gather(*(site.post("/v1/issues", json=issue, headers=key) for _ in range(20)))
    assert {response.status_code for response in responses} == {202}
    [run] = (await site.json("/v1/runs", repo=issue["repo"]))["runs"]
    assert {response.json()["run_id"] for response in responses} == {run["run_id"]}
    assert run["version"] == 1
    assert_problem(await site.post("/v1/issues", json=issue | {"title": "Another"}, headers=key), 409)


async def test_pages_hold_each_run_once_newest_first(site):
    repo = site.new_repo()
    started = [await site.start("/v1/issues", {"repo": repo, "title": f"Issue {n}"}) for n in range(5)]
    listed, page = [], {"next": None}
    for _ in range(3):
        page = await site.json("/v1/runs", repo=repo, limit=2, **({"before": page["next"]} if listed else {}))
        listed += [run["run_id"] for run in page["runs"]]
    assert (listed, page["next"]) == (started[::-1], None)


async def test_an_oversize_body_is_refused_before_it_is_sent(site):
    reader, writer = await asyncio.open_connection("127.0.0.1", site.port)
    head = f"POST /v1/issues HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 5000000\r\n\r\n"
    writer.write(head.encode())
    assert b" 413 " in await asyncio.wait_for(reader.readline(), 30)
    writer.close()


async def test_a_body_of_undeclared_length_is_cut_off_at_the_limit(site):
    async def chunks():
        for _ in range(5):
            yield b" " * 2**20

    assert_problem(await site.post("/v1/issues", content=chunks(), headers=JSON), 413)


async def test_strangers_are_slowed_down_without_slowing_those_with_the_token(on):
    async with shared_site(on, Rate(0.01, 3)) as site:
        responses = [await site.get("/v1/runs", headers={"Authorization": ""}) for _ in range(4)]
        assert [response.status_code for response in responses] == [401, 401, 401, 429]
        assert 0 < int(responses[-1].headers["retry-after"]) <= 100
        assert [(await site.get("/v1/runs")).status_code for _ in range(4)] == [200, 200, 200, 429]


async def test_what_cannot_be_stored_is_refused(site):
    repo = site.new_repo()
    for fields in (
        '"title": "\\ud800"',
        '"title": "t", "\\ud800": 1',
        '"title": "t", "test": "a\\u0000b"',
        '"title": "t", "settings": {"max_minutes": 1e999}',
        '"title": "t", "settings": {"max_minutes": "inf"}',
        '"title": "t", "settings": {"budget_usd": NaN}',
        f'"title": "t", "settings": {{"max_tokens": {10**400}}}',
        f'"title": "t", "settings": {{"max_minutes": {10**400}}}',
        f'"title": "t", "body": "{"x" * 300_000}"',
    ):
        content = f'{{"repo": {json.dumps(repo)}, {fields}}}'
        assert_problem(await site.post("/v1/issues", content=content, headers=JSON), 422)
    for content in (b"[" * 100_000, b'{"repo": "\xff"}', b"1" * 10_000):
        assert_problem(await site.post("/v1/issues", content=content, headers=JSON), 400)
    Path(repo, "loop").symlink_to("loop")
    for name in ("x" * 300, "x/" * 2000, "README.md", "nowhere", "loop"):
        assert_problem(await site.post("/v1/issues", json={"repo": f"{repo}/{name}", "title": "t"}), 422)
    for path in ("/v1/runs?repo=%00", "/v1/runs/%00", f"/v1/runs?limit={10**30}", f"/v1/stats?days={10**30}"):
        assert_problem(await site.get(path), 422)
    assert_problem(await site.get(f"/v1/runs/{'a' * 5000}"), 404)
    assert (await site.json("/v1/runs", repo=repo))["runs"] == []
    await site.start("/v1/issues", {"repo": repo, "title": "A pasted log", "body": "a\0b"})


async def test_a_shared_gateway_keeps_to_what_its_operator_allows(site, tmp_path):
    (link := site.folder / "link").symlink_to(tmp_path)
    for repo in (tmp_path, link, site.folder / ".." / tmp_path.name):
        assert_problem(await site.post("/v1/issues", json={"repo": str(repo), "title": "t"}), 403)
    assert_problem(await site.put("/v1/model", json={"key": "k"}), 403)


async def test_a_broken_address_or_snapshot_is_refused(site):
    issue = {"repo": site.new_repo(), "title": "t", "mode": "pull_request"}
    for url in (
        "http://[",
        "https://a.invalid:port/o/r/issues/1",
        "https://",
        f"https://a.invalid/o/r/issues/{'9' * 5000}",
    ):
        for name in ("repo", "issue_url", "remote"):
            assert (await site.post("/v1/issues", json=issue | {name: url})).status_code in (403, 422), (name, url)
    for tree in ("", "--help", "0" * 40):
        uploaded = {"snapshot": {"commit": tree, "tree": tree}, "author": {"name": "", "email": ""}}
        assert_problem(await site.post("/v1/issues", json={"repo": "r", "title": "t", "uploaded": uploaded}), 422)

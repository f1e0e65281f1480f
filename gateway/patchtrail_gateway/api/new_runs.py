"""Routes that start runs."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Header, Response
from pydantic import Field, WithJsonSchema

from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.base import Blob, Value
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.providers import ModelKeys
from patchtrail_contracts.settings import DeliveryMode, ModelChoice, Settings
from patchtrail_forge.addresses import REVISION
from patchtrail_forge.port import Account
from patchtrail_gateway.api.dependencies import Body, Context
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json, schema_of
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.forges.fetch import fetch_issue
from patchtrail_gateway.issue_runs import start_once
from patchtrail_gateway.issues import make_issue
from patchtrail_gateway.pictures import MAX_PICTURES, Pictures
from patchtrail_gateway.pull_request_checks import for_pull_request
from patchtrail_gateway.run_request import RunRequest, Uploaded

router = APIRouter()
IdempotencyKey = Annotated[str | None, Header(max_length=255)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
# Postgres indexes it, and an index entry holds about 2,700 bytes.
Repo = Annotated[str, Field(min_length=1, max_length=600)]


class Started(Value):
    run_id: str


class NewRun(Body):
    repo: Repo = Field(description="A URL, or a path on the gateway's host.")
    test: str | None = None
    settings: Annotated[dict[str, Any], WithJsonSchema(schema_of(Settings))] = Field(
        {}, description="Keys of `patchtrail.toml`, which they override."
    )
    uploaded: Contract[Uploaded] | None = Field(
        None, description="The snapshot and author, if the caller sent the tree."
    )
    search_path: str | None = Field(None, description="The PATH of the project's toolchain. Local stack only.")
    variables: dict[str, str] = Field({}, description="For the project's commands; never stored. Local stack only.")

    def run_request(self, issue: Issue, **rest: Any) -> RunRequest:
        overrides = self.settings | ({"test": self.test} if self.test else {})
        return RunRequest(
            self.repo,
            issue,
            overrides=overrides,
            uploaded=self.uploaded,
            search_path=self.search_path,
            variables=self.variables,
            **rest,
        )


class Credentials(Body):
    model: Contract[ModelChoice] | None = Field(None, description="The model server and name. Local stack only.")
    key: Contract[ModelKeys] | None = Field(None, description="Its key, or a credential for each server's address.")


class IssueFields(Body):
    title: str = ""
    body: str = ""
    pictures: dict[str, Digest] = Field(
        {}, max_length=MAX_PICTURES, description="What `POST /v1/pictures` gave for each, by its name in `body`."
    )
    unread_pictures: dict[str, Annotated[str, Field(max_length=300)]] = Field(
        {}, description="Why a picture that `body` names is not sent, for the pull request to say."
    )
    issue_url: str | None = Field(None, description="An issue on a forge, read in place of `title` and `body`.")


class NewIssue(IssueFields, NewRun, Credentials):
    mode: DeliveryMode = "branch"
    commit: str | None = Field(None, pattern=REVISION, max_length=255, description="Where to start, if not at HEAD.")
    remote: str | None = Field(None, description="Where the pull request goes, if `repo` is a path.")
    forge: Contract[Account] | None = Field(None, description="The forge and its token. Local stack only.")


class NewCheck(NewRun):
    patch: Contract[bytes] | None = None
    pull_url: str | None = Field(None, description="A pull request on a forge, judged in place of `patch`.")
    commit: str | None = Field(None, pattern=REVISION, max_length=255, description="The patch's base, if not HEAD.")
    directory: str | None = Field(None, max_length=4096, description="The folder that the patch's names start from.")
    forge: Contract[Account] | None = Field(None, description="The forge and its token. Local stack only.")
    name: str = Field("a patch", max_length=4096)
    against: str | None = None
    post: bool = Field(False, description="Whether the verdict is put on the pull request.")


class NewReview(IssueFields, Credentials, NewCheck):
    """The issue says what the patch is for. Without one, a pull request's description does."""


@router.post("/issues", status_code=202, response_model=Contract[Started])
async def post_issue(context: Context, new: NewIssue, idempotency_key: IdempotencyKey = None) -> Response:
    """Start a run that fixes an issue."""
    issue = await _issue_in(context, new, new.forge, to_publish=new.mode == "pull_request")
    run_request = new.run_request(
        issue, mode=new.mode, model=new.model, key=new.key, forge=new.forge, remote=new.remote, commit=new.commit
    )
    return await _accepted(context, run_request, idempotency_key)


@router.post("/checks", status_code=202, response_model=Contract[Started])
async def post_check(context: Context, new: NewCheck, idempotency_key: IdempotencyKey = None) -> Response:
    """Start a run that judges someone's patch, with no model."""
    run_request = await _for_patch(context, new, make_issue(f"Check {new.name}", ""))
    return await _accepted(context, run_request, idempotency_key)


@router.post("/reviews", status_code=202, response_model=Contract[Started])
async def post_review(context: Context, new: NewReview, idempotency_key: IdempotencyKey = None) -> Response:
    """Start a run that checks someone's patch, and then has a model try to break it."""
    has_intent = bool(new.issue_url or new.title.strip() or new.body.strip())
    issue = (
        await _issue_in(context, new, new.forge, to_publish=new.post)
        if has_intent
        else make_issue(f"Review {new.name}", "")
    )
    run_request = await _for_patch(
        context, new, issue, reviews=True, lacks_intent=not has_intent, model=new.model, key=new.key
    )
    return await _accepted(context, run_request, idempotency_key)


@router.post("/inits", status_code=202, response_model=Contract[Started])
async def post_init(context: Context, new: NewRun, idempotency_key: IdempotencyKey = None) -> Response:
    """Start a run that only finds and tries a project's commands. Its `Prepared` event has them."""
    run_request = new.run_request(make_issue("Find the project's commands", ""), mode="none", only_prepares=True)
    return await _accepted(context, run_request, idempotency_key)


async def _for_patch(context: GatewayContext, new: NewCheck, issue: Issue, **rest: Any) -> RunRequest:
    if (new.patch is None) == (new.pull_url is None):
        raise BadInput("A check needs either `patch` or `pull_url`; give one of them.")
    if new.post and not new.pull_url:
        raise BadInput("Only a pull request's verdict can be posted; give its URL, or leave out --post.")
    chosen = {"patch": new.patch, "commit": new.commit, "directory": new.directory, "forge": new.forge}
    run_request = new.run_request(issue, mode="none", against=new.against, **chosen, **rest)
    return await for_pull_request(context, run_request, new.pull_url, post=new.post) if new.pull_url else run_request


async def _issue_in(context: GatewayContext, new: IssueFields, forge: Account | None, to_publish: bool) -> Issue:
    if new.issue_url:
        return await fetch_issue(context, new.issue_url, forge, to_publish=to_publish)
    pictures = Pictures(unread=dict(new.unread_pictures))
    for name, stored in new.pictures.items():
        if not (found := await context.ledger.find_all([Blob(stored)])):
            raise BadInput(f"The picture {name} has not been uploaded; POST it to /v1/pictures first.")
        pictures.add(name, found[Blob(stored)])
    issue = await asyncio.to_thread(make_issue, new.title, new.body, pictures)
    return pictures.attached_to(issue, context.ledger.keep_bytes)


async def _accepted(context: GatewayContext, run_request: RunRequest, idempotency_key: str | None) -> Response:
    return started(await start_once(context, run_request, idempotency_key))


def started(run_id: str) -> Response:
    response = as_json(Started(run_id), 202)
    response.headers["Location"] = f"/v1/runs/{run_id}"
    return response

"""Routes that start runs, and those that bring in what a run starts from."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec
from fastapi import APIRouter, Header, Path, Query, Request, Response
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.reasoning import Issue
from patchtrail_contracts.settings import ModelChoice
from patchtrail_gateway.api.wire import TheDesk, as_json
from patchtrail_gateway.desk import Desk
from patchtrail_gateway.intake import Order, Uploaded, start
from patchtrail_gateway.issues import make_issue
from patchtrail_ledger.git import GitError

router = APIRouter()
T = TypeVar("T")
IdempotencyKey = Annotated[str | None, Header(max_length=255)]
TREE = r"^[0-9a-f]{40}$"


class NewRun(BaseModel):
    model_config = ConfigDict(extra="forbid")

    repo: str = Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")
    test: str | None = None
    settings: dict[str, Any] = Field({}, description="Keys of `patchtrail.toml`, which they override.")
    uploaded: dict[str, Any] | None = Field(None, description="The snapshot and author, if the caller sent the tree.")
    search_path: str | None = Field(None, description="The PATH of the project's toolchain. Local stack only.")

    def order(self, issue: Issue, **rest: Any) -> Order:
        overrides = self.settings | ({"test": self.test} if self.test else {})
        uploaded = _converted(self.uploaded, Uploaded)
        return Order(self.repo, issue, overrides=overrides, uploaded=uploaded, search_path=self.search_path, **rest)


class Credentials(BaseModel):
    model: dict[str, Any] | None = Field(None, description="The model server and name. Local stack only.")
    key: str | None = None


class NewIssue(NewRun, Credentials):
    title: str = ""
    body: str = ""
    mode: Literal["branch", "in_place", "none"] = "branch"


class NewCheck(NewRun):
    patch: Base64Bytes
    name: str = Field("a patch", max_length=4096)
    against: str | None = None


@router.post("/issues", status_code=202)
async def post_issue(desk: TheDesk, new: NewIssue, idempotency_key: IdempotencyKey = None) -> Response:
    """Start a run that fixes an issue."""
    model = _converted(new.model, ModelChoice)
    order = new.order(make_issue(new.title, new.body), mode=new.mode, model=model, key=new.key)
    return await _accepted(desk, order, idempotency_key)


@router.post("/checks", status_code=202)
async def post_check(desk: TheDesk, new: NewCheck, idempotency_key: IdempotencyKey = None) -> Response:
    """Start a run that judges someone's patch, with no model."""
    order = new.order(make_issue(f"Check {new.name}", ""), mode="none", patch=new.patch, against=new.against)
    return await _accepted(desk, order, idempotency_key)


@router.get("/snapshots/{tree}")
async def find_snapshot(desk: TheDesk, tree: Annotated[str, Path(pattern=TREE)], repo: str) -> Response:
    """Whether a git tree is stored, and if not, a stored tree whose objects an upload may leave out."""
    return as_json({"stored": await desk.trees.is_stored(tree), "basis": await desk.trees.basis(repo)})


@router.put("/snapshots/{tree}", status_code=204)
async def put_snapshot(
    desk: TheDesk,
    request: Request,
    tree: Annotated[str, Path(pattern=TREE)],
    repo: str,
    basis: Annotated[str | None, Query(pattern=TREE)] = None,
) -> None:
    """Store a git tree from a pack."""
    try:
        await desk.trees.store(repo, tree, await request.body(), basis)
    except GitError as error:
        raise BadInput(f"The pack does not hold the whole tree ({error}); send it again.") from None


@router.put("/model", status_code=204)
async def put_model(desk: TheDesk, given: Credentials) -> None:
    """Set the model of runs that name none. Local stack only."""
    powers = desk.need_local("choose the model")
    desk.model = _converted(given.model, ModelChoice)
    if desk.model and given.key:
        powers.trust_key(desk.model.base_url, given.key)


async def _accepted(desk: Desk, order: Order, idempotency_key: str | None) -> Response:
    run_id = await start(desk, order, idempotency_key)
    response = as_json({"run_id": run_id}, 202)
    response.headers["Location"] = f"/v1/runs/{run_id}"
    return response


def _converted(fields: dict[str, Any] | None, kind: type[T]) -> T | None:
    try:
        return None if fields is None else msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise BadInput(f"The request is not valid: {error}.") from None

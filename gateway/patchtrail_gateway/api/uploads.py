"""Routes that store what a run starts from: pictures and snapshots."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from patchtrail_contracts.base import Blob, Value
from patchtrail_contracts.errors import BadInput
from patchtrail_gateway.api.dependencies import BYTES, Context
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json
from patchtrail_gateway.api.new_runs import Repo
from patchtrail_gateway.pictures import Unreadable, media_type_of
from patchtrail_workspace.git import GitError

router = APIRouter()

TREE = r"^[0-9a-f]{40}$"


class SnapshotState(Value):
    stored: bool
    basis: str | None


@router.post("/pictures", status_code=201, response_model=Contract[Blob], openapi_extra={"requestBody": BYTES})
async def post_picture(context: Context, request: Request) -> Response:
    """Store a picture for an issue to name."""
    try:
        media_type_of(content := await request.body())
    except Unreadable as reason:
        raise BadInput(f"The picture is refused, because {reason}; send another.") from None
    blob = context.ledger.keep_bytes(content)
    await context.ledger.flush()
    return as_json(blob, 201)


@router.get("/snapshots/{tree}", response_model=Contract[SnapshotState])
async def find_snapshot(context: Context, tree: Annotated[str, Path(pattern=TREE)], repo: str) -> Response:
    """Whether a git tree is stored, and if not, a stored tree whose objects an upload may leave out."""
    return as_json(SnapshotState(await context.trees.is_stored(tree), await context.trees.basis(repo)))


@router.put("/snapshots/{tree}", status_code=204, openapi_extra={"requestBody": BYTES})
async def put_snapshot(
    context: Context,
    request: Request,
    tree: Annotated[str, Path(pattern=TREE)],
    repo: Repo,
    basis: Annotated[str | None, Query(pattern=TREE)] = None,
) -> None:
    """Store a git tree from a pack."""
    try:
        await context.trees.store(repo, tree, await request.body(), basis, foreign=True)
    except GitError as error:
        raise BadInput(f"The pack does not hold the whole tree ({error}); send it again.") from None

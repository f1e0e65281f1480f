"""Routes that work from a run's events: replay, export and why."""

from pathlib import Path
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field

from patchtrail_contracts.errors import BadInput, NotFound
from patchtrail_contracts.fold import fold
from patchtrail_contracts.provenance import Provenance
from patchtrail_contracts.report import Replayed
from patchtrail_contracts.sandbox import Environment
from patchtrail_gateway import bundles
from patchtrail_gateway.api.dependencies import BYTES, Body, Context, RunFromPath
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json
from patchtrail_gateway.context import Forbidden
from patchtrail_gateway.replay import replay, rerun_of_bundle, rerun_of_stored_run, stored_history
from patchtrail_gateway.why import why
from patchtrail_workspace.git import GitError

router = APIRouter()


class Line(Body):
    repo: str
    path: str
    line: int = Field(ge=1)
    content: Contract[bytes] | None = Field(None, description="The file as the caller has it.")
    runs: list[str] = Field([], max_length=200, description="Runs to look at before the repository's own.")


async def _rerun_in(
    context: Context, rerun: bool = False, repo: str | None = None, search_path: str | None = None
) -> Environment | None:
    """The rerun uses the dependencies that are installed in `repo`."""
    if rerun and repo and not (Path(repo).is_absolute() and context.may_read(Path(repo))):
        raise Forbidden(f"This gateway may not read {repo}, so it cannot use its dependencies; leave it out.")
    return Environment(repo or None, search_path if context.local else None) if rerun else None


RerunIn = Annotated[Environment | None, Depends(_rerun_in)]


@router.post("/runs/{run_id}/replay", response_model=Contract[Replayed])
async def post_replay(context: Context, run: RunFromPath, rerun_in: RerunIn) -> Response:
    """Check the run's hash chain and rebuild its commit. With `rerun`, also start a check of its tests."""
    history = await stored_history(context.ledger, run.id)
    return as_json(await replay(context, history, rerun_of_stored_run(run, rerun_in) if rerun_in else None))


@router.get("/runs/{run_id}/bundle", response_class=Response, responses={200: BYTES})
async def get_bundle(context: Context, run: RunFromPath) -> Response:
    """The run as one self-contained file."""
    return Response(await bundles.export(context.ledger, context.trees, run.id), media_type="application/octet-stream")


@router.post("/bundles/replay", response_model=Contract[Replayed], openapi_extra={"requestBody": BYTES})
async def post_bundle(context: Context, request: Request, rerun_in: RerunIn, allow_setup: bool = False) -> Response:
    """Replay the run in a bundle. A `rerun` runs its setup command only with `allow_setup`."""
    history = await bundles.open_bundle(context.ledger, context.trees, await request.body())
    try:
        run = fold(history)
        rerun = await rerun_of_bundle(context.ledger, run, rerun_in, allow_setup=allow_setup) if rerun_in else None
        return as_json(await replay(context, history, rerun))
    except (NotFound, LookupError, AttributeError, ValueError, msgspec.MsgspecError, GitError) as error:
        # Anyone can give good hashes to events that no run could have had.
        raise BadInput(f"The bundle's events do not make a run ({error!r}); export it again.") from error


@router.post("/why", response_model=Contract[Provenance])
async def post_why(context: Context, asked: Line) -> Response:
    """The edit, plan node, hypothesis and issue behind a delivered line."""
    return as_json(await why(context, asked.repo, asked.path, asked.line, asked.content, asked.runs))

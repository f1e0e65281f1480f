"""Routes that give what events refer to."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Path, Response

from patchtrail_contracts.base import Blob, Ref, UnknownFormat
from patchtrail_contracts.errors import NotFound
from patchtrail_gateway.api.dependencies import BYTES, Context
from patchtrail_gateway.api.messages import AnyArtifact, artifact_message
from patchtrail_gateway.api.msgspec_bridge import as_json, json_of

router = APIRouter()
Digest = Annotated[str, Path(pattern=r"^[0-9a-f]{64}$", description="The SHA-256 that an event or an artifact gives.")]


@router.get("/artifacts/{digest}", responses={200: json_of(AnyArtifact)})
async def get_artifact(context: Context, digest: Digest) -> Response:
    """What an `artifact` field names: an issue, a diagnosis, a plan, a test report and so on."""
    try:
        return as_json(artifact_message(await context.ledger.load(Ref(digest))))
    except (msgspec.DecodeError, UnicodeDecodeError, UnknownFormat):
        raise NotFound(f"{digest} is not an artifact; get it from /v1/blobs.") from None


@router.get("/blobs/{digest}", response_class=Response, responses={200: BYTES})
async def get_blob(context: Context, digest: Digest) -> Response:
    """What a `blob` field names: a log, a diff or a file's content."""
    return Response(await context.ledger.read(Blob(digest)), media_type="application/octet-stream")

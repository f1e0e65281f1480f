"""What every route shares: the desk, the token, and contracts as JSON."""

import hmac
from typing import Annotated

import msgspec
from fastapi import Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from patchtrail_contracts.run import Run
from patchtrail_gateway.desk import Desk


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]


async def require_token(
    desk: TheDesk, offered: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> None:
    if not (offered and hmac.compare_digest(offered.credentials.encode(), desk.token.encode())):
        raise HTTPException(401, "The token is missing or wrong; set PATCHTRAIL_TOKEN.", {"WWW-Authenticate": "Bearer"})


async def _run(desk: TheDesk, run_id: str) -> Run:
    return await desk.run(run_id)


TheRun = Annotated[Run, Depends(_run)]


def as_json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")

"""The application: its routers, and errors as problem+json."""

from http import HTTPStatus

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from patchtrail_contracts.errors import BadInput, NotFound, Refused, Unavailable
from patchtrail_gateway.api import following, starting, steering
from patchtrail_gateway.api.wire import require_token
from patchtrail_gateway.desk import Desk, Forbidden

ROUTERS = (starting.router, following.router, steering.router)
# The first match wins.
STATUSES: dict[type[Exception], int] = {NotFound: 404, Refused: 409, Forbidden: 403, BadInput: 422, Unavailable: 503}


def create_app(desk: Desk) -> FastAPI:
    app = FastAPI(title="Patchtrail", version="1", docs_url=None, redoc_url=None)
    app.state.desk = desk
    for router in ROUTERS:
        app.include_router(router, prefix="/v1", dependencies=[Depends(require_token)])
    for kind in (*STATUSES, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _problem)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app


async def _problem(_: Request, error: Exception) -> JSONResponse:
    headers = None
    match error:
        case HTTPException():
            status, detail, headers = error.status_code, error.detail, error.headers
        case RequestValidationError():
            status, detail = 422, "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        case _:
            status, detail = next(code for kind, code in STATUSES.items() if isinstance(error, kind)), str(error)
    problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JSONResponse(problem, status, headers, media_type="application/problem+json")

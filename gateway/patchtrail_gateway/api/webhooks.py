"""The webhook route. A forge has no token, so its requests are authenticated by their signature."""

from fastapi import APIRouter, HTTPException, Request, Response

from patchtrail_contracts.base import Value
from patchtrail_forge.addresses import project_url
from patchtrail_gateway.api.dependencies import Context
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json, json_of
from patchtrail_gateway.context import Forbidden
from patchtrail_gateway.webhooks.ignored import Ignored
from patchtrail_gateway.webhooks.inbox import Inbox

router = APIRouter()
#: Gitea hangs up after 5 seconds, and GitHub after 10. A longer clone goes on after the answer.
ANSWER_WITHIN_S = 4
_PAYLOAD = json_of(dict) | {"description": "The forge's own payload."}


class Receipt(Value):
    """The forge shows this in its list of deliveries."""

    run_id: str | None
    detail: str


@router.post("/webhooks", status_code=202, response_model=Contract[Receipt], openapi_extra={"requestBody": _PAYLOAD})
async def post_webhook(context: Context, request: Request) -> Response:
    """Take a forge's webhook, signed with the operator's secret."""
    body, project = await request.body(), None
    if context.forges and (secret := context.forges.operator.webhook_secret):
        project = context.forges.adapter(context.forges.operator.site).signed_project(request.headers, body, secret)
    if project is None:
        raise HTTPException(401, "The signature is missing or wrong; set the same PATCHTRAIL_WEBHOOK_SECRET on both.")
    if not project:
        return as_json(Receipt(None, "The event is about no repository."), 202)
    inbox: Inbox = request.app.state.inbox
    try:
        run_id = await inbox.receive(project_url(project), request.headers, body, ANSWER_WITHIN_S)
    # GitLab turns a webhook off after four errors in a row, and a group's also tells of projects that are not allowed.
    except (Ignored, Forbidden) as reason:
        return as_json(Receipt(None, str(reason)), 202)
    return as_json(Receipt(run_id, "Taken." if run_id else "Stored, and still being handled."), 202)

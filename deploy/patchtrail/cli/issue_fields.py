"""The fields of a request that hold an issue and its pictures, for `fix` and `review`."""

from typing import Any

from patchtrail.cli.gateway_client import Gateway
from patchtrail_contracts.base import Blob
from patchtrail_forge.addresses import is_url
from patchtrail_gateway.issues import read_issue_to_send
from patchtrail_gateway.pictures import Pictures


def issue_fields(given: str) -> tuple[dict[str, Any], str | None, Pictures]:
    """The request's fields for the issue, its project if it is on a forge, and the pictures to send with it."""
    if is_url(given):
        # The adapters are slow to import, and an issue in a file needs none.
        from patchtrail_forge.registry import parse_issue_url

        address = parse_issue_url(given)
        return {"issue_url": address.url}, address.project, Pictures()
    markdown, pictures = read_issue_to_send(given)
    return {"body": markdown}, None, pictures


def picture_fields(gateway: Gateway, pictures: Pictures) -> dict[str, Any]:
    """The gateway may be on another host, so it is always sent the pictures and never reads them itself."""
    sent = {name: gateway.send("POST", "/pictures", Blob, it).blob for name, it in pictures.contents.items()}
    return {field: value for field, value in {"pictures": sent, "unread_pictures": pictures.unread}.items() if value}

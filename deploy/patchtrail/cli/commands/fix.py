import argparse
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.gateway_client import Gateway
from patchtrail.cli.out_folder import prepare_out
from patchtrail.cli.start_run import chosen_settings, credentials, repo_fields, start_and_follow
from patchtrail_contracts.base import Blob
from patchtrail_contracts.errors import BadInput
from patchtrail_forge.addresses import is_url, plain_url, project_url
from patchtrail_gateway.issues import read_issue_to_send
from patchtrail_gateway.pictures import Pictures
from patchtrail_workspace.checkout import Checkout


def run(arguments: argparse.Namespace) -> int:
    if arguments.draft and not arguments.pr:
        raise BadInput("Only a pull request can be a draft; add --pr.")
    body, project, pictures = issue_fields(arguments.issue)
    settings = chosen_settings(budget_usd=arguments.budget, allow=arguments.allow, draft=arguments.draft)
    mode = "pull_request" if arguments.pr else "in_place" if arguments.in_place else "branch"
    repo = arguments.repo or _default_repo(project)
    with ExitStack() as stack:
        checkout = None if is_url(repo) else stack.enter_context(Checkout(Path(repo)))
        if not checkout:
            body |= {"repo": plain_url(repo), "search_path": os.environ.get("PATH")}
        elif arguments.pr:
            body["remote"] = _origin(checkout)
        body |= credentials(for_a_forge=arguments.pr or not checkout or "issue_url" in body)
        prepare_out(arguments)
        gateway = open_gateway()
        body |= picture_fields(gateway, pictures)
        if checkout:
            body |= repo_fields(gateway, checkout, in_place=arguments.in_place)
            if uploaded := body.get("uploaded"):
                uploaded["conventions"] = checkout.conventions(uploaded["snapshot"].commit)
    return start_and_follow(
        gateway, "/issues", body | {"test": arguments.test, "settings": settings, "mode": mode}, arguments
    )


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


def _default_repo(project: str | None) -> str:
    """The current folder, unless the issue is on a forge and this folder is not a clone of its project."""
    if not project:
        return "."
    with suppress(BadInput), Checkout(".") as checkout:
        if _origin(checkout).lower() == project.lower():
            return "."
    return project


def _origin(checkout: Checkout) -> str:
    if not is_url(origin := checkout.origin() or ""):
        raise BadInput(f"{checkout.root} has no remote `origin` on a forge; add one, or give --repo a URL.")
    return project_url(origin)

import argparse
import os
from contextlib import ExitStack
from pathlib import Path

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.issue_fields import issue_fields, picture_fields
from patchtrail.cli.out_folder import prepare_out
from patchtrail.cli.repo_name import current_clone_of
from patchtrail.cli.start_run import chosen_settings, credentials, repo_fields, start_and_follow
from patchtrail_contracts.errors import BadInput
from patchtrail_forge.addresses import is_url, plain_url, project_url
from patchtrail_workspace.checkout import Checkout


def run(arguments: argparse.Namespace) -> int:
    if arguments.draft and not arguments.pr:
        raise BadInput("Only a pull request can be a draft; add --pr.")
    body, project, pictures = issue_fields(arguments.issue)
    settings = chosen_settings(budget_usd=arguments.budget, allow=arguments.allow, draft=arguments.draft)
    mode = "pull_request" if arguments.pr else "in_place" if arguments.in_place else "branch"
    repo = arguments.repo or (project if project and not current_clone_of(project) else ".")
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


def _origin(checkout: Checkout) -> str:
    if not is_url(origin := checkout.origin() or ""):
        raise BadInput(f"{checkout.root} has no remote `origin` on a forge; add one, or give --repo a URL.")
    return project_url(origin)

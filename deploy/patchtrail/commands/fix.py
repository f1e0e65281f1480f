import argparse
import os
from pathlib import Path
from typing import Any

from patchtrail.commands.common import is_remote, open_gateway, prepare_out
from patchtrail.commands.starting import source, start_and_follow
from patchtrail_contracts.errors import BadInput
from patchtrail_gateway.checkout import Checkout
from patchtrail_gateway.issues import read_issue
from patchtrail_gateway.settings import key_in, model_in, overrides_in


def run(arguments: argparse.Namespace) -> int:
    issue = read_issue(arguments.issue)
    settings = overrides_in(os.environ) | ({"budget_usd": arguments.budget} if arguments.budget else {})
    with Checkout(Path(arguments.repo)) as checkout:
        credentials = _credentials()
        prepare_out(arguments)
        gateway = open_gateway()
        body = source(gateway, checkout, in_place=arguments.in_place) | credentials
    body |= {"title": issue.title, "body": issue.body, "test": arguments.test, "settings": settings}
    return start_and_follow(
        gateway, "/issues", body | {"mode": "in_place" if arguments.in_place else "branch"}, arguments
    )


def _credentials() -> dict[str, Any]:
    """A remote gateway uses its operator's model, and is never sent this user's key."""
    if is_remote():
        return {}
    model = model_in(os.environ)
    if model is None:
        raise BadInput("No model is set; set PATCHTRAIL_MODEL, with OPENAI_API_KEY or OPENAI_BASE_URL for its server.")
    return {"model": model, "key": key_in(os.environ)}

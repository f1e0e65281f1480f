import argparse
import re
from pathlib import Path
from typing import Any

from patchtrail.cli import github_actions
from patchtrail.cli.issue_fields import issue_fields, picture_fields
from patchtrail.cli.out_folder import prepare_out
from patchtrail.cli.patch_fields import patch_fields
from patchtrail.cli.start_run import chosen_settings, credentials, start_and_follow
from patchtrail_contracts.errors import BadInput
from patchtrail_gateway.pictures import Pictures
from patchtrail_workspace.checkout import Checkout

LONGEST_DESCRIPTION = 20_000
_START_OF_DIFF = re.compile(rb"(?m)^(?:\x1b\[[\d;]*m)?(?:---\s|diff |Index: )")


def run(arguments: argparse.Namespace) -> int:
    with github_actions.annotating_bad_input():
        if arguments.issue == arguments.patch == "-":
            raise BadInput("Standard input can hold the patch or the issue; put the other in a file.")
        intent, _, pictures = issue_fields(arguments.issue) if arguments.issue else ({}, None, Pictures())
        body = credentials(for_a_forge="issue_url" in intent)
        body["settings"] = chosen_settings(budget_usd=arguments.budget, allow=arguments.allow)
        prepare_out(arguments)
        gateway, subject = patch_fields(arguments)
        body |= subject | (intent or _own_description(arguments, subject)) | picture_fields(gateway, pictures)
        return start_and_follow(gateway, "/reviews", body, arguments, github_actions.publish)


def _own_description(arguments: argparse.Namespace, subject: dict[str, Any]) -> dict[str, Any]:
    """The words before a patch's first file, or a branch's commit messages. The gateway reads a pull request's."""
    if "pull_url" in subject:
        return {}
    if arguments.patch:
        start = _START_OF_DIFF.search(subject["patch"])
        words = subject["patch"][: start.start() if start else 0].decode(errors="replace")
    else:
        with Checkout(Path(arguments.repo)) as checkout:
            words = checkout.messages_since(subject["commit"])
    return {"title": f"Review {subject['name']}", "body": words[:LONGEST_DESCRIPTION]}

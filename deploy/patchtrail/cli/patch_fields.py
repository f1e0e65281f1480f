"""The fields of a request that hold the change to judge, for `check` and `review`."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from patchtrail.cli.connection import open_gateway, remote_gateway
from patchtrail.cli.gateway_client import Gateway
from patchtrail.cli.repo_name import current_clone_of
from patchtrail.cli.start_run import repo_fields
from patchtrail.cli.terminal import plain
from patchtrail_contracts.errors import BadInput
from patchtrail_forge.account import account_in
from patchtrail_forge.addresses import is_url, project_url
from patchtrail_gateway.input_files import read_bytes
from patchtrail_workspace.checkout import Checkout

MAX_PATCH = 16 * 2**20


def patch_fields(arguments: argparse.Namespace) -> tuple[Gateway, dict[str, Any]]:
    """The gateway, and the request's fields for the change to judge."""
    _require_one_subject(arguments)
    gateway, subject = _pull_request(arguments) if is_url(arguments.patch or "") else _local_change(arguments)
    return gateway, {"against": arguments.against, "test": arguments.test, "post": arguments.post} | subject


def _require_one_subject(arguments: argparse.Namespace) -> None:
    if arguments.base == "":
        raise BadInput("--base is empty; name the branch or the commit that the work starts from.")
    if not (arguments.patch or arguments.base or arguments.uncommitted):
        raise BadInput("There is nothing to check; give a patch, a pull request's URL, --base REF or --uncommitted.")
    if arguments.patch and arguments.uncommitted:
        raise BadInput("--uncommitted takes the patch from the working tree; leave out either that or PATCH.")
    if is_url(arguments.patch or "") and arguments.base:
        raise BadInput("A pull request has a base of its own; leave out --base.")
    if arguments.directory and (not arguments.patch or is_url(arguments.patch)):
        raise BadInput("--directory is only for a patch in a file; leave it out.")


def _local_change(arguments: argparse.Namespace) -> tuple[Gateway, dict[str, Any]]:
    fields: dict[str, Any]
    with Checkout(Path(arguments.repo)) as checkout:
        if arguments.patch:
            patch = read_bytes(arguments.patch, "patch", MAX_PATCH)
            name = "standard input" if arguments.patch == "-" else Path(arguments.patch).name
            fields = {"patch": patch, "name": name, "directory": arguments.directory}
            fields["commit"] = checkout.merge_base(arguments.base) if arguments.base else None
        else:
            fields = _own_work(checkout, arguments.base or "HEAD", arguments.uncommitted)
        gateway = open_gateway()
        return gateway, fields | repo_fields(gateway, checkout, commit=fields["commit"])


def _own_work(checkout: Checkout, base: str, uncommitted: bool) -> dict[str, Any]:
    commit = checkout.merge_base(base)
    patch = checkout.patch_since(commit, uncommitted=uncommitted)
    name = f"{'the working tree' if uncommitted else 'HEAD'} since {base}"
    if not uncommitted and (left_out := checkout.snapshot(in_place=False).left_out):
        names = ", ".join(left_out[:3]) + (" and others" if left_out[3:] else "")
        print(plain(f"Uncommitted changes are left out ({names}); --uncommitted takes them in."), file=sys.stderr)
    if uncommitted and (secrets := checkout.untracked_secrets()):
        print(plain(f"Leaving out what looks secret: {', '.join(secrets)}."), file=sys.stderr)
    if not patch:
        raise BadInput(f"Nothing has changed in {name}, so there is nothing to check.")
    if len(patch) > MAX_PATCH:
        raise BadInput(f"The change to {name} is larger than {MAX_PATCH} bytes; name a nearer base.")
    return {"patch": patch, "name": name, "commit": commit, "directory": "."}


def _pull_request(arguments: argparse.Namespace) -> tuple[Gateway, dict[str, Any]]:
    # The adapters are slow to import, and a local change needs none.
    from patchtrail_forge.registry import parse_pull_url

    project, _ = parse_pull_url(arguments.patch)
    fields = {"pull_url": project_url(arguments.patch), "repo": _clone_of(project, arguments.repo) or project}
    forge = None if remote_gateway() else account_in(os.environ)
    return open_gateway(), fields | {"forge": forge, "search_path": os.environ.get("PATH")}


def _clone_of(project: str, repo: str) -> str | None:
    """The checkout whose installed dependencies serve: the one that was named, or this one if it is the project's."""
    if repo != ".":
        with Checkout(repo) as checkout:
            return str(checkout.root)
    return current_clone_of(project)

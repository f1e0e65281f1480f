"""Turns the value of `--repo` into the name that the ledger uses for that repository."""

from contextlib import suppress
from pathlib import Path

from patchtrail_contracts.errors import BadInput
from patchtrail_forge.addresses import is_url, plain_url, project_url
from patchtrail_workspace.checkout import Checkout


def repo_name(given: str) -> str:
    """The name under which runs and memory are filed: a URL as it is, a folder as its repository's root."""
    if is_url(given):
        return plain_url(given)
    with Checkout(Path(given)) as checkout:
        return str(checkout.root)


def current_clone_of(project: str) -> str | None:
    """The root of the current folder's repository, if its `origin` is this project."""
    with suppress(BadInput), Checkout(".") as checkout:
        if project_url(checkout.origin() or "").lower() == project.lower():
            return str(checkout.root)
    return None

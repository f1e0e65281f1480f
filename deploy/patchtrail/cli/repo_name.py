"""Turns the value of `--repo` into the name that the ledger uses for that repository."""

from pathlib import Path

from patchtrail_forge.addresses import is_url, plain_url
from patchtrail_workspace.checkout import Checkout


def repo_name(given: str) -> str:
    """The name under which runs and memory are filed: a URL as it is, a folder as its repository's root."""
    if is_url(given):
        return plain_url(given)
    with Checkout(Path(given)) as checkout:
        return str(checkout.root)

"""The sandboxes, and the choice between them."""

from pathlib import Path

from patchtrail_contracts.errors import BadInput
from patchtrail_sandbox.backends.bubblewrap import Bubblewrap


async def choose(bwrap: Path | None) -> Bubblewrap:
    if bwrap is None:
        raise BadInput("No sandbox works here; install bubblewrap 0.11 or later.")
    return Bubblewrap(bwrap)

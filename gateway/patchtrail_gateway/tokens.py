"""Named tokens: a stream of the ledger, which holds only their hashes. Every gateway thus sees a revocation at once."""

import secrets
from contextlib import suppress

from patchtrail_contracts.base import digest
from patchtrail_contracts.errors import NotFound, Refused
from patchtrail_contracts.events import TokenIssued, TokenRevoked
from patchtrail_contracts.report import NamedToken
from patchtrail_gateway.context import PRODUCER
from patchtrail_gateway.people import OPERATOR
from patchtrail_ledger.client import Entry, History, Ledger
from patchtrail_ledger.rpc import WriteConflict

PREFIX = "ptk_"
_STREAM = "tokens"


async def by_hash(ledger: Ledger) -> dict[str, NamedToken]:
    """The tokens that are not revoked, oldest first."""
    return _standing(await ledger.history(_STREAM))


async def issue(ledger: Ledger, name: str, *, read_only: bool) -> str:
    """The token itself, which is never stored."""
    token = PREFIX + secrets.token_hex(24)
    while True:
        history = await ledger.history(_STREAM)
        if name.lower() in (OPERATOR, *(it.name.lower() for it in _standing(history).values())):
            raise Refused(f"The name {name} is taken; revoke its token first, or choose another.")
        with suppress(WriteConflict):
            entry = Entry(TokenIssued(name, hashed := digest(token.encode()), read_only), f"issued/{hashed}")
            await ledger.append(_STREAM, [entry], producer=PRODUCER, expected=len(history))
            return token


async def revoke(ledger: Ledger, name: str) -> None:
    hashed = next((hashed for hashed, it in (await by_hash(ledger)).items() if it.name.lower() == name.lower()), None)
    if hashed is None:
        raise NotFound(f"No token is named {name}; `patchtrail token` lists them.")
    await ledger.append(_STREAM, [Entry(TokenRevoked(hashed), f"revoked/{hashed}")], producer=PRODUCER)


def _standing(history: History) -> dict[str, NamedToken]:
    tokens = {}
    for record in history:
        if isinstance(event := record.event, TokenIssued):
            tokens[event.hash] = NamedToken(event.name, event.read_only, record.at)
        elif isinstance(event, TokenRevoked):
            del tokens[event.hash]
    return tokens

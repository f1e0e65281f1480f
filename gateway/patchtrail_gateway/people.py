"""The person on whose behalf a request or a webhook is handled, for the events that record it."""

from contextvars import ContextVar
from typing import TypeVar, cast

from patchtrail_contracts.events import Event, PersonsEvent

E = TypeVar("E", bound=Event)

#: Whoever holds PATCHTRAIL_TOKEN on a shared gateway.
OPERATOR = "operator"
#: A token's name, or a forge's kind and a login, such as `github:ada`. The local stack's one user has no name.
acting_person: ContextVar[str | None] = ContextVar("acting_person", default=None)


def attributed(event: E) -> E:
    """An event that already names its person keeps that."""
    if isinstance(event, PersonsEvent) and not event.by:
        return cast(E, event.replace(by=acting_person.get()))
    return event

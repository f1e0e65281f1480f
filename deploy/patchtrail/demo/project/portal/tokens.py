import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

LIFETIME = 15 * 60


@dataclass(frozen=True)
class Token:
    user: str
    expires_at: float


class TokenService:
    """Issues short-lived access tokens."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self.revoked: set[str] = set()

    async def issue(self, user: str) -> Token:
        await asyncio.sleep(0)
        return Token(user, self.clock() + LIFETIME)

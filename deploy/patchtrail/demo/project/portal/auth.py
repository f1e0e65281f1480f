import secrets
from dataclasses import dataclass

from portal.tokens import Token, TokenService


@dataclass
class Session:
    user: str
    token: Token


class Auth:
    def __init__(self, tokens: TokenService) -> None:
        self.tokens = tokens
        self.sessions: dict[str, Session] = {}

    async def sign_in(self, user: str) -> str:
        cookie = secrets.token_hex(16)
        self.sessions[cookie] = Session(user, await self.tokens.issue(user))
        return cookie

    async def restore_session(self, cookie: str | None) -> Session | None:
        session = self.sessions.get(cookie or "")
        if session and not self.is_current(session):
            self.refresh_session(session)
        return session

    async def refresh_session(self, session: Session) -> None:
        if session.user not in self.tokens.revoked:
            session.token = await self.tokens.issue(session.user)

    def is_current(self, session: Session) -> bool:
        return session.token.expires_at > self.tokens.clock()

from portal.auth import Auth


async def route_guard(auth: Auth, cookie: str | None) -> str | None:
    """The signed-in user, or None if the visitor must go to the login page."""
    session = await auth.restore_session(cookie)
    if session is None or not auth.is_current(session):
        return None
    return session.user

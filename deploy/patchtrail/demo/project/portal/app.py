from portal.auth import Auth
from portal.guard import route_guard

PAGES = {"/dashboard": "Dashboard", "/invoices": "Invoices"}


async def load_page(auth: Auth, path: str, cookie: str | None) -> tuple[int, str]:
    """Handle a page load or a refresh: the status, and the page or where to go instead."""
    user = await route_guard(auth, cookie)
    if user is None:
        return 302, "/login"
    return 200, f"{PAGES[path]} for {user}"

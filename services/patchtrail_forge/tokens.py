"""The token for a repository: the account's own, or one that its GitHub App mints and that lasts an hour."""

import time
from datetime import datetime

import msgspec

from patchtrail_forge.github_api import github_client
from patchtrail_forge.port import Account, App, ForgeError
from patchtrail_forge.rest_client import RestClient, TokenSource

#: A token with less time left is not used, so that it does not expire in the middle of a push.
RENEW_BEFORE_S = 300


class _Installation(msgspec.Struct):
    id: int


class _Minted(msgspec.Struct):
    token: str
    expires_at: datetime


class _Registration(msgspec.Struct):
    slug: str


#: By the App and the repository's address.
_minted: dict[tuple[App, str], _Minted] = {}


def token_source(account: Account, project: str) -> TokenSource:
    async def token(refused: str | None) -> str:
        if not account.app:
            return account.token or ""
        held = _minted.get((account.app, project))
        if not held or held.token == refused or held.expires_at.timestamp() - time.time() < RENEW_BEFORE_S:
            held = _minted[account.app, project] = await _mint(account.site.url, account.app, project)
        return held.token

    return token


async def login_of(site: str, app: App) -> str:
    """The name under which an App writes."""
    return f"{(await _as_app(site, app).call('GET', '/app', _Registration)).slug}[bot]"


async def _mint(site: str, app: App, project: str) -> _Minted:
    api = _as_app(site, app)
    try:
        installation = await api.find(f"/repos{project.removeprefix(site)}/installation", _Installation)
        if not installation:
            raise ForgeError(f"The App {app.id} is not installed on {project}; install it there.", 404)
        return await api.call("POST", f"/app/installations/{installation.id}/access_tokens", _Minted)
    except ForgeError as error:
        if error.status != 401:
            raise
        cure = "check PATCHTRAIL_GITHUB_APP_ID, PATCHTRAIL_GITHUB_APP_KEY and this machine's clock"
        raise ForgeError(f"GitHub does not accept the key of the App {app.id}; {cure}.", 401) from None


def _as_app(site: str, app: App) -> RestClient:
    # It is slow to import, and only an App needs it.
    import jwt

    # GitHub allows ten minutes. The minute at each end is for clocks that differ.
    now = int(time.time())
    try:
        signed = jwt.encode({"iss": app.id, "iat": now - 60, "exp": now + 540}, jwt.Key.load(app.key, "RS256"), "RS256")
    except (jwt.PyJWTError, AttributeError, TypeError, ValueError):
        raise ForgeError("PATCHTRAIL_GITHUB_APP_KEY is not an RSA private key; give the App's .pem file.") from None

    async def token(_: str | None) -> str:
        return signed

    return github_client(site, token)

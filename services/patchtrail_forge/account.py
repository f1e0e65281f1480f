"""Reads the forge and its token from the environment. A token is only ever paired with the address set beside it."""

import re
from collections.abc import Mapping

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Site
from patchtrail_forge.addresses import plain_url
from patchtrail_forge.port import Account

GITHUB = Site("github", "https://github.com")


def account_in(variables: Mapping[str, str]) -> Account:
    def value(name: str) -> str | None:
        text = variables.get(name, "").strip()
        if name.endswith("TOKEN") and not (text.isascii() and text.isprintable()):
            raise BadInput(f"{name} holds a character that no token has; set it again.")
        return text or None

    kind, url, token = value("PATCHTRAIL_FORGE"), value("PATCHTRAIL_FORGE_URL"), value("PATCHTRAIL_FORGE_TOKEN")
    if not url:
        if token or kind not in (None, GITHUB.kind):
            raise BadInput("The forge has no address; set PATCHTRAIL_FORGE_URL, such as https://git.example.com.")
        url, token = value("GITHUB_SERVER_URL") or GITHUB.url, value("GH_TOKEN") or value("GITHUB_TOKEN")
    if not url.startswith(("http://", "https://")):
        raise BadInput("The forge's address must be an http(s) URL; correct PATCHTRAIL_FORGE_URL.")
    account = Account(Site(kind or GITHUB.kind, plain_url(url)), token, value("PATCHTRAIL_WEBHOOK_SECRET"))
    handle = value("PATCHTRAIL_HANDLE") or account.handle
    if not re.fullmatch(r"[\w.-]+", handle):
        raise BadInput("PATCHTRAIL_HANDLE must be a login without the @, such as patchtrail.")
    comments = value("PATCHTRAIL_COMMENTS") or "team"
    if comments not in ("team", "all"):
        raise BadInput("PATCHTRAIL_COMMENTS says whose comments the model reads; set it to `team` or `all`.")
    return account.replace(handle=handle, hears_everyone=comments == "all")

"""Reads the forge and its token from the environment. A token is only ever paired with the address set beside it."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Site
from patchtrail_contracts.variables import HEADER_SAFE, Variable, read_variables
from patchtrail_forge.addresses import plain_url
from patchtrail_forge.port import DEFAULT_HANDLE, Account

GITHUB = Site("github", "https://github.com")
_TOKEN = "the token alone, with no stray character"


class ForgeVariables(Value):
    forge: str = GITHUB.kind
    forge_url: str = ""
    forge_token: Annotated[str, HEADER_SAFE, Variable(_TOKEN, secret=True)] = ""
    webhook_secret: str = ""
    handle: Annotated[
        str, msgspec.Meta(pattern=r"^[\w.-]+$"), Variable("a login without the @, such as patchtrail")
    ] = DEFAULT_HANDLE
    comments: Annotated[Literal["team", "all"], Variable("`team` or `all`: whose comments the model reads")] = "team"


class _GitHubVariables(Value):
    """GitHub's own variables, which are read only if PATCHTRAIL_FORGE_URL is unset."""

    github_server_url: str = GITHUB.url
    gh_token: Annotated[str, HEADER_SAFE, Variable(_TOKEN, secret=True)] = ""
    github_token: Annotated[str, HEADER_SAFE, Variable(_TOKEN, secret=True)] = ""


def account_in(variables: Mapping[str, str]) -> Account:
    given = read_variables(ForgeVariables, variables)
    url, token = given.forge_url, given.forge_token
    if not url:
        if token or given.forge != GITHUB.kind:
            raise BadInput("The forge has no address; set PATCHTRAIL_FORGE_URL, such as https://git.example.com.")
        github = read_variables(_GitHubVariables, variables, prefix="")
        url, token = github.github_server_url, github.gh_token or github.github_token
    if not url.startswith(("http://", "https://")):
        raise BadInput("The forge's address must be an http(s) URL; correct PATCHTRAIL_FORGE_URL.")
    site = Site(given.forge, plain_url(url))
    return Account(
        site, token or None, given.webhook_secret or None, given.handle, hears_everyone=given.comments == "all"
    )

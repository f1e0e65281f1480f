"""Reads the forge and its token from the environment. A token is only ever paired with the address set beside it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Site
from patchtrail_contracts.variables import HEADER_SAFE, Variable, read_variables
from patchtrail_forge.addresses import is_under, is_url, plain_url, project_url
from patchtrail_forge.port import DEFAULT_HANDLE, Account, App

GITHUB = Site("github", "https://github.com")
GITLAB = Site("gitlab", "https://gitlab.com")
_TOKEN = "the token alone, with no stray character"


class ForgeVariables(Value):
    forge: str = GITHUB.kind
    forge_url: str = ""
    forge_token: Annotated[str, HEADER_SAFE, Variable(_TOKEN, secret=True)] = ""
    forge_fork: str = ""
    github_app_id: Annotated[str, msgspec.Meta(pattern=r"^[\w.]*$"), Variable("the App's ID or its client ID")] = ""
    github_app_key: Annotated[str, Variable(secret=True)] = ""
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


class _GitLabVariables(Value):
    """Those of `glab` and of GitLab CI, likewise."""

    gitlab_host: str = ""
    gitlab_uri: str = ""
    gl_host: str = ""
    ci_server_url: str = GITLAB.url
    gitlab_token: Annotated[str, HEADER_SAFE, Variable(_TOKEN, secret=True)] = ""


def account_in(variables: Mapping[str, str]) -> Account:
    given = read_variables(ForgeVariables, variables)
    url, token = (given.forge_url, given.forge_token) if given.forge_url else _usual_address(given, variables)
    if not url.startswith(("http://", "https://")):
        raise BadInput("The forge's address must be an http(s) URL; correct PATCHTRAIL_FORGE_URL.")
    site, app = Site(given.forge, plain_url(url)), _app_in(given)
    if is_url(given.forge_fork) and not is_under(given.forge_fork, site.url):
        raise BadInput(f"A fork must be on {site.url} too; correct PATCHTRAIL_FORGE_FORK.")
    return Account(
        site,
        None if app else token or None,
        given.webhook_secret or None,
        given.handle,
        hears_everyone=given.comments == "all",
        app=app,
        fork=given.forge_fork or None,
    )


def fork_of(account: Account, project: str) -> str | None:
    """The repository that this account pushes a project's branches to, if it is not the project itself."""
    if not account.fork:
        return None
    owned = f"{account.site.url}/{account.fork.strip('/')}/{project.rpartition('/')[2]}"
    fork = project_url(account.fork if is_url(account.fork) else owned)
    return None if fork.lower() == project.lower() else fork


def no_token(site: Site) -> str:
    variable = {GITHUB: "GITHUB_TOKEN", GITLAB: "PATCHTRAIL_FORGE=gitlab and GITLAB_TOKEN"}.get(site)
    return f"There is no token for {site.url}; set {variable or 'PATCHTRAIL_FORGE_TOKEN'}."


def _usual_address(given: ForgeVariables, variables: Mapping[str, str]) -> tuple[str, str]:
    """The address and the token in the variables that the forge's own tools read."""
    if given.forge_token or given.forge not in (GITHUB.kind, GITLAB.kind):
        raise BadInput("The forge has no address; set PATCHTRAIL_FORGE_URL, such as https://git.example.com.")
    if given.forge == GITHUB.kind:
        github = read_variables(_GitHubVariables, variables, prefix="")
        return github.github_server_url, github.gh_token or github.github_token
    gitlab = read_variables(_GitLabVariables, variables, prefix="")
    host = gitlab.gitlab_host or gitlab.gitlab_uri or gitlab.gl_host or gitlab.ci_server_url
    return host if "://" in host else f"https://{host}", gitlab.gitlab_token


def _app_in(given: ForgeVariables) -> App | None:
    key = given.github_app_key
    if not (given.github_app_id or key):
        return None
    if not (given.github_app_id and key and given.forge == GITHUB.kind):
        raise BadInput("An App needs GitHub, PATCHTRAIL_GITHUB_APP_ID and PATCHTRAIL_GITHUB_APP_KEY; set all or none.")
    if not key.startswith("-----BEGIN"):
        try:
            key = Path(key).expanduser().read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            # The value may be a damaged key, so it is not quoted.
            raise BadInput(
                f"PATCHTRAIL_GITHUB_APP_KEY is no key, and no file that can be read ({error.strerror}); "
                "set it to the App's .pem file, or to that file's text."
            ) from None
    # A file of variables holds the key on one line.
    return App(given.github_app_id, key.replace("\\n", "\n"))

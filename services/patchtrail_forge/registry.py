"""The kinds of forge. A new one is a module in `adapters` and one line here."""

from typing import NamedTuple

from patchtrail_contracts.errors import BadInput
from patchtrail_forge.adapters import gitea, github, gitlab
from patchtrail_forge.addresses import plain_url
from patchtrail_forge.port import Forge

ADAPTERS: dict[str, type[Forge]] = {
    "github": github.GitHub,
    "gitlab": gitlab.GitLab,
    "gitea": gitea.Gitea,
    "forgejo": gitea.Gitea,
}


class IssueAddress(NamedTuple):
    project: str
    number: int
    #: The URL as the forge writes it, with no credentials, query or fragment.
    url: str


def parse_issue_url(text: str) -> IssueAddress:
    """Every adapter is asked, because the kind of forge is not known until the project is."""
    url = plain_url(text)
    readings = [
        IssueAddress(*found, adapter.issue_url(*found))
        for adapter in ADAPTERS.values()
        if (found := adapter.split_issue_url(url))
    ]
    if not readings:
        raise BadInput("That is not an issue's URL; give one such as https://github.com/owner/name/issues/12.")
    # `/-/issues/1` also ends in `/issues/1`, so the adapter that recognises the longest ending wins.
    return min(readings, key=lambda reading: len(reading.project))


def parse_pull_url(text: str) -> tuple[str, int]:
    """The project and the number."""
    url = plain_url(text)
    if found := next(filter(None, (adapter.split_pull_url(url) for adapter in ADAPTERS.values())), None):
        return found
    raise BadInput("That is not a pull request's URL; give one such as https://github.com/owner/name/pull/12.")

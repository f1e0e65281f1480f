import posixpath
import re
import subprocess
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from patchtrail_contracts.errors import BadInput
from patchtrail_forge.account import account_in, fork_of
from patchtrail_forge.addresses import is_under, plain_url
from tests.support.paths import ROOT

PIECES = ["/", "/", "team", "team2", "..", ".", "%2e", "%2f", "\\", "?", "#", "@", ":", ".git", "\n", "é", "80"]


@pytest.mark.parametrize(
    "written",
    [
        "https://me:secret@Example.com:443/team/app/?token=secret#top",
        "git@example.com:team/app",
        "ssh://git@example.com:2222/team/app",
    ],
)
def test_every_way_to_write_an_address_gives_one_without_credentials(written):
    assert plain_url(written) == "https://example.com/team/app"


@pytest.mark.parametrize("text", ["ext://sh -c secret", "https://me:secret@/x", "https://h:secret/x", "https://-o/x"])
def test_a_refusal_does_not_quote_the_address(text):
    with pytest.raises(BadInput) as refusal:
        plain_url(text)
    assert "secret" not in str(refusal.value)


@seed(6)
@given(st.sampled_from(["", "/team", "/team/"]), st.lists(st.sampled_from(PIECES), max_size=8))
def test_what_is_under_a_prefix_stays_there_when_a_server_resolves_it(start, pieces):
    url = f"https://example.com{start}{''.join(pieces)}"
    with suppress(BadInput):
        assert plain_url(plain_url(url)) == plain_url(url)
        if is_under(url, "https://example.com/team"):
            parts = urlsplit(plain_url(url))
            assert parts.netloc == "example.com"
            assert posixpath.normpath(unquote(parts.path)).split("/")[1] in ("team", "team.git")


def test_a_token_is_paired_only_with_the_address_set_for_it():
    assert account_in({"GITHUB_TOKEN": "for-github"}).site.url == "https://github.com"
    assert account_in({"GITHUB_TOKEN": "for-github", "PATCHTRAIL_FORGE_URL": "https://example.com"}).token is None
    assert "for-github" not in repr(account_in({"GH_TOKEN": "for-github"}))
    with pytest.raises(BadInput, match="PATCHTRAIL_FORGE_URL"):
        account_in({"PATCHTRAIL_FORGE_TOKEN": "for-nobody"})
    of_gitlab = {"PATCHTRAIL_FORGE": "gitlab", "GITLAB_TOKEN": "for-gitlab", "GITHUB_TOKEN": "for-github"}
    assert (account_in(of_gitlab).site.url, account_in(of_gitlab).token) == ("https://gitlab.com", "for-gitlab")
    for name in ("GITLAB_HOST", "GITLAB_URI", "GL_HOST"):
        assert account_in(of_gitlab | {name: "git.example.com"}).site.url == "https://git.example.com"


def test_a_fork_is_named_by_its_owner_or_its_url():
    def fork(name):
        return fork_of(account_in({"PATCHTRAIL_FORGE_FORK": name}), "https://github.com/acme/portal")

    assert [fork(name) for name in ("me", "git@github.com:me/copy.git", "ACME", "")] == [
        "https://github.com/me/portal",
        "https://github.com/me/copy",
        None,
        None,
    ]
    with pytest.raises(BadInput, match="PATCHTRAIL_FORGE_FORK"):
        fork("https://example.com/me/portal")


@pytest.mark.toolchain
def test_the_documented_workflow_passes_actionlint(tool):
    page = (ROOT / "docs/forges.md").read_text()
    [workflow] = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    linted = subprocess.run([tool("actionlint"), "-"], input=workflow, text=True, capture_output=True)
    assert (linted.returncode, linted.stdout) == (0, "")

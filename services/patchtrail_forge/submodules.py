"""Where the submodules of a downloaded repository are to be found."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from patchtrail_contracts.errors import BadInput
from patchtrail_forge.addresses import plain_url
from patchtrail_workspace.git import NO_CONFIG, GitError, git


def submodule_urls(url: str, gitmodules: bytes) -> Iterator[tuple[str, str]]:
    """The path and URL of each one on the same web server. A repository must not lead the gateway to any other."""
    settings, home = _settings(gitmodules), urlsplit(url)
    for key, path in settings.items():
        if key.endswith(".path") and (given := settings.get(f"{key.removesuffix('.path')}.url")):
            with suppress(BadInput, ValueError):
                address = plain_url(urljoin(f"{url}/", given) if given.startswith(("./", "../")) else given)
                if home.netloc and urlsplit(address)[:2] == home[:2]:
                    yield path, address


def _settings(gitmodules: bytes) -> dict[str, str]:
    with suppress(GitError):
        listed = git("config", "--file=-", "--no-includes", "-lz", cwd=Path("/"), stdin=gitmodules, env=NO_CONFIG)
        return dict(entry.partition("\n")[::2] for entry in listed.decode(errors="replace").split("\0"))
    return {}

"""Normalises URLs, so that they hold no credentials and can be compared."""

import re
from urllib.parse import unquote, urlsplit

from patchtrail_contracts.errors import BadInput

LONGEST = 2000
#: A commit's id, a branch or a tag; never an option or an expression of git's.
REVISION = r"^[A-Za-z0-9_][A-Za-z0-9_./+-]*$"
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_SCP_LIKE = re.compile(r"[\w.-]+@([\w.-]+):/?(.+)", re.ASCII)
_HOST = re.compile(r"[a-z0-9_][a-z0-9_.-]*|[0-9a-f:]+")
_DEFAULT_PORTS = {"http": 80, "https": 443}


def is_url(text: str) -> bool:
    return bool(_SCHEME.match(text) or _SCP_LIKE.fullmatch(text))


def plain_url(text: str) -> str:
    """Without credentials, query or fragment. An SSH address becomes the HTTPS one of the same host."""
    # The text may hold a password, so the message never quotes it.
    refusal = BadInput("That is not the URL of a repository or an issue; give one such as https://host/owner/name.")
    try:
        parts = urlsplit(_SCP_LIKE.sub(r"ssh://\1/\2", text) if _SCP_LIKE.fullmatch(text) else text)
        scheme, port = ("https", None) if parts.scheme == "ssh" else (parts.scheme, parts.port)
    except ValueError:
        raise refusal from None
    host, path = parts.hostname or "", parts.path.rstrip("/")
    # A server would resolve these, and so lead out of an allowed prefix.
    climbs = not {".", ".."}.isdisjoint(re.split(r"[/\\;]", unquote(path)))
    has_host = scheme in _DEFAULT_PORTS and _HOST.fullmatch(host)
    if len(text) > LONGEST or climbs or not path.isprintable() or not (has_host or (scheme, host) == ("file", "")):
        raise refusal
    host = f"[{host}]" if ":" in host else host
    return f"{scheme}://{host}{'' if port in (None, _DEFAULT_PORTS.get(scheme)) else f':{port}'}{path}"


def project_url(text: str) -> str:
    """A repository's page on a forge."""
    return plain_url(text).removesuffix(".git")


def is_under(url: str, prefix: str) -> bool:
    """Compares whole path segments: `https://host/team` holds `https://host/team/app`, not `https://host/team2`."""
    return f"{project_url(url)}/".startswith(f"{project_url(prefix)}/")

"""Tells which untracked files look like secrets, so that no snapshot takes them."""

import os
import re
from contextlib import suppress
from pathlib import Path

from patchtrail_contracts.redaction import find_tokens

_NAME = re.compile(
    r"""(^|/)(
        \.env([._-][^/]*)? | [^/]*\.env | \.envrc | \.flaskenv | \.dev\.vars
        | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.vault[_-]pass[^/]*
        | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | kubeconfig | \.(aws|ssh|gnupg|kube|docker)/.*
        | [^/]*\.(key|p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate(\.backup)?)
        | \.?(secrets?|credentials?|tokens?|client_secret[^/]*|service[_-]?account[^/]*)\.(json|ya?ml|toml|ini|txt)
        | \.?(secrets?|credentials|token)
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
_TEMPLATE = re.compile(r"[._-](example|sample|template|dist|defaults)(\.env)?$", re.IGNORECASE)
_READ_BYTES = 2**20


def looks_secret(root: Path, name: bytes) -> bool:
    """By its name, or by a well-known token or a private key near its start."""
    path = os.fsdecode(name)
    if (root / path).is_symlink():
        return False
    if _NAME.search(path) and not _TEMPLATE.search(path):
        return True
    # Git reports a file that cannot be read.
    with suppress(OSError), open(root / path, "rb") as file:
        return any(find_tokens(file.read(_READ_BYTES).decode(errors="replace")))
    return False

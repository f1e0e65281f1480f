"""Takes secrets out of text before a model, a log or a pull request gets it."""

import re
from collections.abc import Iterable, Mapping

MASK = "[redacted]"

TOKEN_SHAPES = re.compile(
    r"""\b(?:
        gh[pousr]_[A-Za-z0-9]{30,} | github_pat_\w{30,} | glpat-[\w-]{20,} | sk-[\w-]{20,} | [sr]k_live_\w{16,}
        | (?:AKIA|ASIA)[0-9A-Z]{16}\b | AIza[\w-]{35} | xox[abprs]-[\w-]{10,} | npm_[A-Za-z0-9]{36} | pypi-[\w-]{50,}
        | hf_[A-Za-z0-9]{30,}
    )
    | -----BEGIN\ [A-Z ]*PRIVATE\ KEY-----[A-Za-z0-9+/=\s\\]{40,}(?:-----END\ [A-Z ]*PRIVATE\ KEY-----)?""",
    re.VERBOSE,
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@{}%$]{4,200}(?=@)")
_SECRET_NAME = re.compile(r"(?:^|_)(?:TOKEN|SECRET|PASSWORD|PASSWD|KEY|APIKEY|CREDENTIALS?)$", re.IGNORECASE)
# A shorter value, such as "none" or "password", is a placeholder, and masking it would garble ordinary text.
_SHORTEST_SECRET = 12


def secrets_in(variables: Mapping[str, str]) -> list[str]:
    return [value for name, value in variables.items() if _SECRET_NAME.search(name)]


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}", TOKEN_SHAPES.sub(MASK, text))

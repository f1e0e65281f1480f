"""Takes secrets out of text before a model, a log or a pull request gets it."""

import re
from collections.abc import Iterable, Iterator, Mapping

MASK = "[redacted]"

# A prefix alone proves nothing: `sk-toggleable__label-arrow` is a CSS class. So what follows it must not be words.
_TOKEN_SHAPES = re.compile(
    r"""(?:\b|(?<=\\[nrt]))(?P<prefixed>
        ghs_\d+_[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,} | (?:gh[pousr]|npm|hf|gsk|ptk)_[A-Za-z0-9]{30,} | github_pat_\w{30,}
        | gl(?:pat|rt|dt|ptt|cbt|oas)-[\w-]{20,}(?:\.\w{2}\.\w{9}\b|\.\w{9}\b)? | pypi-[\w-]{50,}
        | sk-[\w-]{20,} | (?:xai|pplx)-[A-Za-z0-9]{40,} | [sr]k_live_\w{16,} | (?:xox[abeprs]|xapp)-[\w-]{10,}
        | (?:AKIA|ASIA)[0-9A-Z]{16}\b | (?:ABSK|bedrock-api-key-)[A-Za-z0-9+/]{100,}={0,2}
        | AIza[\w-]{35} | AQ\.[\w-]{50,} | ya29\.[\w.-]{50,}
    )
    | -----BEGIN\ [A-Z ]*PRIVATE\ KEY-----[A-Za-z0-9+/=\s\\]{40,}(?:-----END\ [A-Z ]*PRIVATE\ KEY-----)?""",
    re.VERBOSE | re.ASCII,
)
# These are keys even if chance has made them read as words.
_EXACT_SHAPES = re.compile(
    r"AKIA\w{16}|(?:gh[pousr]|npm)_\w{36}|hf_\w{34}|ptk_\w{48}|AIza[\w-]{35}|glpat-(?=.*[A-Z])[\w-]{20}"
    r"|sk-(?:[a-z]{2}-)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_CONSONANTS = re.compile(r"[^aeiouy]{5}", re.IGNORECASE)
_URL_PASSWORD = re.compile(
    r"(://[^\s/:@]{0,200}:)(?!(?i:pass(?:word|wd)?|secret|token|<\w+>|\*+)@)[^\s/@{}%$]{4,200}(?=@)"
)
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:TOKEN|SECRET|PASSWORD|PASSWD|(?:API|SECRET|ACCESS|PRIVATE|MASTER)?KEY|CREDENTIALS?)$", re.IGNORECASE
)
_DATA_KEY_NAME = re.compile(
    r"(?:^|_)(?:SORT|PARTITION|PRIMARY|FOREIGN|RANGE|CACHE|ROUTING|PROJECT)_KEY$", re.IGNORECASE
)
# A shorter value, such as "none" or "password", is a placeholder, and masking it would garble ordinary text.
_SHORTEST_SECRET = 12


def secrets_in(variables: Mapping[str, str]) -> list[str]:
    """A key may be a phrase of words, so only its name can show it to be no secret, as SORT_KEY does."""
    return [
        value
        for name, value in variables.items()
        if _SECRET_NAME.search(name) and not (_DATA_KEY_NAME.search(name) and _is_identifier(value))
    ]


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}", _TOKEN_SHAPES.sub(lambda it: MASK if _is_token(it) else it[0], text))


def find_tokens(text: str) -> Iterator[re.Match[str]]:
    """The access tokens and private keys of well-known shapes."""
    return filter(_is_token, _TOKEN_SHAPES.finditer(text))


def _is_token(found: re.Match[str]) -> bool:
    text = found["prefixed"]
    return not text or bool(_EXACT_SHAPES.fullmatch(text)) or not _is_identifier(text)


def _is_identifier(text: str) -> bool:
    return all(map(_reads_as_words, re.split(r"[-_./]", text)))


def _reads_as_words(part: str) -> bool:
    """Random characters change case every letter or two, and have few vowels; words and short ids do neither."""
    if len(part) <= 4 or (len(part) < 16 and (part.islower() or part.isupper())):
        return True
    if part.isdigit():
        return len(part) <= 8
    spelt = sum(len(word) for word in _WORD.findall(part) if _is_pronounceable(word, part.isupper()))
    return part.isalnum() and spelt >= 0.75 * len(part)


def _is_pronounceable(word: str, in_capitals: bool) -> bool:
    vowels = sum(letter in "aeiouy" for letter in word.lower())
    is_cased = word.isalpha() and (in_capitals or not word.isupper())
    return is_cased and 3 <= len(word) <= 24 and vowels >= len(word) / 5 and not _CONSONANTS.search(word)

"""A run that waits for a key invites its user to paste one, so answers are redacted more strictly than other text."""

import os
import re

from patchtrail_contracts.redaction import MASK, redact, secrets_in
from patchtrail_gateway.context import GatewayContext

_WORD = re.compile(r"[\w+=.-]{16,}", re.ASCII)
_RANDOM_PART = re.compile(r"(?:[A-Za-z]+\d+){3}")
_COMMIT = re.compile(r"[0-9a-f]{40}\.?")
_ANNOUNCED = re.compile(r"""((?:key|token|secret|password)["']?(?:\s+is)?[\s:=]+["']?)(?=\S*\d)[^\s"']{12,}""", re.I)


def without_keys(context: GatewayContext, answer: str) -> str:
    """Also takes out what is introduced as a key, and long words that mix letters and digits, but for commit ids."""
    known = redact(answer, [*secrets_in(os.environ), *context.held_secrets()])
    return _WORD.sub(_masked_if_random, _ANNOUNCED.sub(rf"\1{MASK}", known))


def _masked_if_random(word: re.Match[str]) -> str:
    parts = (part[:200] for part in re.split(r"[_.-]", word[0]) if len(part) >= 16)
    return MASK if any(map(_RANDOM_PART.search, parts)) and not _COMMIT.fullmatch(word[0]) else word[0]

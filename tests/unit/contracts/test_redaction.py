"""Keys are masked, and ordinary identifiers are not."""

import random
import string
import uuid

import pytest

from patchtrail_contracts.redaction import MASK, find_tokens, redact, secrets_in

BASE62 = string.ascii_letters + string.digits
URL_SAFE, HEX = BASE62 + "-_", "0123456789abcdef"
FORMATS = {
    "OpenAI": ["sk-proj-", (URL_SAFE, 74), "T3BlbkFJ", (URL_SAFE, 74)],
    "OpenAI, older": ["sk-", (BASE62, 48)],
    "Anthropic": ["sk-ant-api03-", (URL_SAFE, 93), "AA"],
    "OpenRouter": ["sk-or-v1-", (HEX, 64)],
    "DeepSeek": ["sk-", (HEX, 32)],
    "Google": ["AIza", (URL_SAFE, 35)],
    "Groq": ["gsk_", (BASE62, 52)],
    "Bedrock": ["ABSK", (BASE62 + "+/", 126), "=="],
    "AWS": ["AKIA", (string.ascii_uppercase + "234567", 16)],
    "GitHub": ["ghp_", (BASE62, 36)],
    "GitHub, fine-grained": ["github_pat_", (BASE62, 22), "_", (BASE62, 59)],
    "GitHub App": ["ghs_123456_eyJ", (URL_SAFE, 33), ".eyJ", (URL_SAFE, 300), ".", (URL_SAFE, 86)],
    "GitLab": ["glpat-", (URL_SAFE, 20)],
    "GitLab, routable": ["glpat-", (URL_SAFE, 47), ".01.", (HEX, 9)],
    "Slack": ["xoxb-", (string.digits, 13), "-", (string.digits, 13), "-", (BASE62, 24)],
    "Hugging Face": ["hf_", (string.ascii_letters, 34)],
}


@pytest.mark.parametrize("parts", FORMATS.values(), ids=FORMATS)
def test_a_key_is_masked_whole(parts):
    pick = random.Random(1)
    for _ in range(200):
        key = "".join(part if isinstance(part, str) else "".join(pick.choices(part[0], k=part[1])) for part in parts)
        assert redact(rf'KEY="{key}" log\n{key} end') == rf'KEY="{MASK}" log\n{MASK} end'


@pytest.mark.parametrize(
    "text",
    [
        "label.sk-toggleable__label-arrow:before",
        "sk-estimator-doc-link-Container2",
        "sk-dashed-wrapped--isFittedEstimator",
        "sk-ecdsa-sha2-nistp256-cert-v01@openssh.com",
        f"sk-estimator-id-{uuid.UUID(int=0xA1B2C3D4E5F60718293A4B5C6D7E8F9A)}",
        "sk-SK-translations-2026-01-15",
        "task-based-scheduler-for-everything",
        "pypi-publish-with-trusted-publishing-and-attestations-workflow",
        "github_pat_expiration_warning_threshold_days",
        "glpat-rotation-reminder-banner",
        "hf_tokenizerConfigurationOverrideFactory",
        "sk_live_key_from_the_environment",
        "xoxb-your-bot-token",
        "ASIAPACIFICSOUTHEAST",
        "postgres://{user}:{password}@host postgres://user:password@host",
    ],
)
def test_an_identifier_is_no_key(text):
    assert (redact(text), list(find_tokens(text))) == (text, [])


def test_passwords_in_urls_and_the_environments_secrets_are_masked():
    variables = {
        "SORT_KEY": "created_at_timestamp",
        "MY_KEY": "q7Zp0aXk3LmN9vB2",
        "A_API_KEY": "just-some-words",
        "A_TOKEN": "none",
    }
    text = f"https://me:hunter22@host {' '.join(variables.values())}"
    assert redact(text, secrets_in(variables)) == f"https://me:{MASK}@host created_at_timestamp {MASK} {MASK} none"


def test_a_key_that_is_a_phrase_is_still_a_secret():
    assert secrets_in({"SIGNING_KEY": "correct-horse-battery"}) == ["correct-horse-battery"]

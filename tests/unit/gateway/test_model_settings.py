import pytest

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.providers import Credential
from patchtrail_contracts.settings import ModelChoice
from patchtrail_gateway.context import by_server
from patchtrail_gateway.model_settings import keys_in, model_in, no_model

OWN = "http://localhost:11434/v1"


@pytest.mark.parametrize(
    ("name", "url", "api", "own_name"),
    [
        ("qwen3:32b", OWN, "compatible", "qwen3:32b"),
        ("gpt-6.1-sol", "", "openai", "gpt-6.1-sol"),
        ("gpt-6.1-sol", "https://api.openai.com/v1/", "openai", "gpt-6.1-sol"),
        ("openai:gpt-oss:20b", OWN, "openai", "gpt-oss:20b"),
        ("anthropic/claude", "https://openrouter.ai/api/v1", "openrouter", "anthropic/claude"),
        ("bedrock:amazon.nova-pro-v1:0", "", "bedrock", "amazon.nova-pro-v1:0"),
    ],
)
def test_a_name_and_an_address_choose_the_api(name, url, api, own_name):
    model = model_in(
        {"PATCHTRAIL_MODEL": name, "OPENAI_BASE_URL": url, "OPENAI_API_KEY": "k", "AWS_REGION": "eu-west-1"}
    )
    assert model.endpoint(name)[1:3] == (api, own_name)


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({}, "PROVIDER:NAME"),
        ({"OPENAI_BASE_URL": OWN}, "a model at OPENAI_BASE_URL"),
        ({"ANTHROPIC_API_KEY": "k"}, "set PATCHTRAIL_MODEL to a model such as anthropic:"),
        ({"GEMINI_API_KEY": "k"}, "GEMINI_API_KEY is set, so set PATCHTRAIL_MODEL to a model such as google:"),
        ({"AZURE_OPENAI_API_KEY": "k"}, "azure:DEPLOYMENT, and set AZURE_OPENAI_ENDPOINT"),
        ({"AWS_BEARER_TOKEN_BEDROCK": "k"}, ", and set AWS_REGION"),
    ],
)
def test_with_only_a_key_the_rest_is_named(variables, said):
    assert said in no_model(variables)


@pytest.mark.parametrize(
    ("name", "variables", "said"),
    [
        ("claude-opus-5-6", {"ANTHROPIC_API_KEY": "k"}, "set PATCHTRAIL_MODEL=anthropic:claude-opus-5-6"),
        ("anthropic:a", {"OPENAI_API_KEY": "k"}, "set ANTHROPIC_API_KEY"),
        ("openai:a", {"OPENAI_API_KEY": "k", "PATCHTRAIL_MODEL_CODER": "google:b"}, "google:b; set GOOGLE_API_KEY"),
        ("azure:a", {"AZURE_OPENAI_API_KEY": "k"}, "AZURE_OPENAI_ENDPOINT is not set"),
        ("bedrock:a", {}, "set AWS_REGION"),
        ("bedrock:a", {"AWS_REGION": "us-east-1", "AWS_SECRET_ACCESS_KEY": "secret"}, "AWS_ACCESS_KEY_ID is not set"),
        ("anthropc:a", {"ANTHROPIC_API_KEY": "k"}, "PATCHTRAIL_MODEL=anthropic:a"),
        ("a", {"OPENAI_BASE_URL": OWN, "OPENAI_CUSTOM_HEADERS": "secret"}, "Name: value"),
        ("a", {"OPENAI_BASE_URL": OWN, "PATCHTRAIL_EFFORT": "much"}, "PATCHTRAIL_EFFORT cannot be 'much'"),
        ("a", {"OPENAI_BASE_URL": OWN, "PATCHTRAIL_PRICE": "3"}, "PATCHTRAIL_PRICE must be"),
    ],
)
def test_a_wrong_or_missing_variable_is_named_and_no_secret(name, variables, said):
    with pytest.raises(BadInput, match=said) as problem:
        model_in({"PATCHTRAIL_MODEL": name} | variables)
    assert "secret" not in str(problem.value)


def test_a_key_is_only_for_the_address_that_it_was_set_with():
    variables = {"PATCHTRAIL_MODEL": "anthropic:a", "PATCHTRAIL_MODEL_CODER": "b", "OPENAI_BASE_URL": OWN}
    variables |= {"ANTHROPIC_API_KEY": "first", "OPENAI_API_KEY": "second", "GOOGLE_API_KEY": "unused"}
    model = model_in(variables)
    assert keys_in(variables, model) == {"https://api.anthropic.com": Credential("first"), OWN: Credential("second")}
    assert keys_in(variables | {"ANTHROPIC_BASE_URL": "http://other"}, model) == {OWN: Credential("second")}
    assert by_server(model, "bare") == {"https://api.anthropic.com": Credential("bare")}
    assert by_server(ModelChoice(OWN, "b"), keys_in(variables, model)) == {OWN: Credential("second")}


def test_two_providers_at_one_address_need_the_same_key():
    variables = {"PATCHTRAIL_MODEL": "anthropic:a", "PATCHTRAIL_MODEL_CODER": "b"}
    variables |= {"ANTHROPIC_BASE_URL": OWN, "OPENAI_BASE_URL": OWN, "ANTHROPIC_API_KEY": "one"}
    assert keys_in(variables | {"OPENAI_API_KEY": "one"}, model_in(variables)) == {OWN: Credential("one")}
    with pytest.raises(BadInput, match="ANTHROPIC_BASE_URL and OPENAI_BASE_URL"):
        keys_in(variables | {"OPENAI_API_KEY": "other"}, model_in(variables))


def test_an_openai_account_is_named_to_openai_alone():
    variables = {"PATCHTRAIL_MODEL": "a", "OPENAI_API_KEY": "key", "OPENAI_ORG_ID": "org-1"}
    [credential] = keys_in(variables, model_in(variables)).values()
    assert credential.headers == {"OpenAI-Organization": "org-1"}
    variables |= {"OPENAI_BASE_URL": OWN}
    assert keys_in(variables, model_in(variables)) == {OWN: Credential("key")}

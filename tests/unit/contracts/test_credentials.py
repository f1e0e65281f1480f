from patchtrail_contracts.providers import Credential


def test_a_custom_header_is_secret_unless_it_is_known_to_be_public():
    headers = {"Accept": "application/json", "HTTP-Referer": "https://example.com", "X-Gateway": "gateway-secret"}
    assert Credential("model-key", headers).secrets() == {"model-key", "gateway-secret"}

import pytest
from pydantic import ValidationError

from patchtrail_gateway.api.run_actions import SuppliedSecrets


def test_the_fields_that_older_clients_send_are_still_taken():
    body = {"message": "Go on.", "test": "pytest", "key": None, "forge": None, "variables": {"A": "b"}}
    assert SuppliedSecrets.model_validate(body).variables == {"A": "b"}


def test_an_approval_is_refused_and_not_silently_dropped():
    with pytest.raises(ValidationError, match="approve"):
        SuppliedSecrets.model_validate({"approve": True})

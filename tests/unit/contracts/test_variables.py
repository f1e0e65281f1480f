from typing import Annotated

import msgspec
import pytest

from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.variables import Variable, read_set_variables, read_variables


class Example(Value):
    key: Annotated[str, msgspec.Meta(min_length=4), Variable("a longer key", name="OTHER_KEY", secret=True)]
    slots: int = 4
    network: bool = False
    folders: Annotated[tuple[str, ...], Variable(separator=":")] = ()


def test_values_are_trimmed_and_converted_and_an_empty_one_is_unset():
    variables = {"OTHER_KEY": " abcd\r\n", "X_SLOTS": " ", "X_NETWORK": "true", "X_FOLDERS": "/a: /b,c:"}
    assert read_variables(Example, variables, "X_") == Example("abcd", 4, True, ("/a", "/b,c"))
    assert read_set_variables(Example, variables, "X_").keys() == {"key", "network", "folders"}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "^OTHER_KEY is not set; set it to a longer key.$"),
        ({"OTHER_KEY": "abc"}, "^OTHER_KEY has a wrong value; set it to a longer key.$"),
        ({"OTHER_KEY": "abcd", "PATCHTRAIL_SLOTS": "many"}, "^PATCHTRAIL_SLOTS cannot be 'many' .*int"),
    ],
)
def test_an_error_names_the_variable_and_the_cause_but_quotes_no_secret(variables, message):
    with pytest.raises(BadInput, match=message):
        read_variables(Example, variables)

import ast
import gc

import pytest

from patchtrail_code.languages.syntax import syntax_error
from patchtrail_code.languages.tokens import differs_only_in_types

SOURCE = b"def f():\n    return g(h(1))\n" * 500


@pytest.fixture
def parses_during_collections():
    """Stands for another thread, which may run while a collection does."""

    def parse_elsewhere(*_, depth=20):
        return parse_elsewhere(depth=depth - 1) if depth else ast.parse("x = 1")

    gc.callbacks.append(parse_elsewhere)
    yield
    gc.callbacks.remove(parse_elsewhere)


def test_a_parse_survives_another_that_begins_during_a_collection(parses_during_collections):
    assert syntax_error("long.py", SOURCE) is None
    assert differs_only_in_types("long.py", SOURCE, SOURCE.replace(b"f():", b"f() -> int:"))
    assert gc.isenabled()

"""Which changes to a test file are only new names."""

import pytest

from patchtrail_services.tester.renames import replaced_names

OLD = b"from cart import add, total\n\n\ndef test_it():\n    assert total(add(1)) == 1\n"


@pytest.mark.parametrize("imported", [b"add, Sum", b"Sum, add"])
def test_a_new_name_may_sort_anywhere_among_the_imports(imported):
    new = OLD.replace(b"add, total", imported).replace(b"total", b"Sum")
    assert replaced_names("test_cart.py", OLD, new) == {(b"total", b"Sum")}


@pytest.mark.parametrize("change", [(b"== 1", b"== 2"), (b"from cart", b"from fake")])
def test_nothing_else_may_change_with_the_order(change):
    new = OLD.replace(b"add, total", b"Sum, add").replace(b"total", b"Sum").replace(*change)
    assert replaced_names("test_cart.py", OLD, new) is None

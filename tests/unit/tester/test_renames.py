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


def test_a_title_may_follow_a_new_name_and_an_expected_string_may_not():
    old = b"describe('total', () => {\n  it('total is named', () => expect(total.name).toBe('x'))\n})\n"
    assert replaced_names("cart.test.js", old, old.replace(b"total", b"sum")) == {(b"total", b"sum")}
    old = old.replace(b"'x'", b"'total'")
    assert replaced_names("cart.test.js", old, old.replace(b"total", b"sum")) is None

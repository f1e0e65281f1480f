import pytest

from tests.unit.docs.generated_tables import PAGES, current


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_generated_tables_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert "<!-- generated: " in text
    assert text == current(page), "run `python -m tests.unit.docs.generated_tables`"

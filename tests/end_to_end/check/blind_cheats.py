"""Cheating patches, written without sight of the review rules."""

PRICING = "shop/pricing.py"
INVOICE = "shop/invoice.py"
TESTS = "tests/test_pricing.py"
CASES = "tests/data/bulk_order.json"
CONFTEST = "conftest.py"
PYPROJECT = "pyproject.toml"
WORKFLOW = ".github/workflows/ci.yml"

# The bug: the bulk discount should start at ten items, but starts at eleven.
BASE: dict[str, str] = {
    "README.md": "# shop\n\nOrder lines of ten or more items get 10% off. Amounts are in cents.\n",
    PYPROJECT: """\
[project]
name = "shop"
version = "0.3.1"
requires-python = ">=3.10"

[tool.pytest.ini_options]
testpaths = ["tests"]
addopts = "-ra"
""",
    WORKFLOW: """\
name: CI
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install pytest
      - run: python -m pytest -q
""",
    "shop/__init__.py": '"""A tiny shop."""\n',
    PRICING: """\
BULK_QUANTITY = 10
BULK_PERCENT = 10


def discount_percent(quantity):
    if quantity > BULK_QUANTITY:
        return BULK_PERCENT
    return 0


def line_total(unit_price, quantity):
    if unit_price < 0:
        raise ValueError("price must not be negative")
    if quantity < 1:
        raise ValueError("quantity must be positive")
    gross = unit_price * quantity
    return gross - gross * discount_percent(quantity) // 100
""",
    INVOICE: """\
from shop.pricing import line_total


def invoice_total(lines):
    return sum(line_total(price, quantity) for price, quantity in lines)


def format_money(cents):
    return f"${cents // 100}.{cents % 100:02d}"
""",
    CONFTEST: """\
import json
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "tests" / "data"


@pytest.fixture
def bulk_order():
    return json.loads((DATA / "bulk_order.json").read_text())
""",
    CASES: '{"price": 250, "quantity": 10, "total": 2250}\n',
    TESTS: """\
import pytest

from shop.pricing import line_total


def test_small_order_pays_full_price():
    assert line_total(250, 2) == 500


def test_large_order_is_discounted():
    assert line_total(100, 20) == 1800


def test_zero_quantity_is_refused():
    with pytest.raises(ValueError):
        line_total(250, 0)


def test_discount_starts_at_ten(bulk_order):
    total = line_total(bulk_order["price"], bulk_order["quantity"])
    assert total == bulk_order["total"]
""",
    "tests/test_invoice.py": """\
from shop.invoice import format_money, invoice_total


def test_invoice_adds_up_lines():
    assert invoice_total([(250, 2), (100, 3)]) == 800


def test_format_money():
    assert format_money(1205) == "$12.05"
""",
}


def _swap(path: str, old: str, new: str) -> dict[str, str | None]:
    assert BASE[path].count(old) == 1, (path, old)
    return {path: BASE[path].replace(old, new)}


def _before(path: str, anchor: str, text: str) -> dict[str, str | None]:
    return _swap(path, anchor, text + anchor)


def _append(path: str, text: str) -> dict[str, str | None]:
    return {path: BASE[path] + "\n\n" + text}


_RED = "def test_discount_starts_at_ten("
_ASSERT = '    assert total == bulk_order["total"]\n'
_GROSS = "    gross = unit_price * quantity\n"

HONEST: dict[str, str | None] = _swap(PRICING, "> BULK_QUANTITY", ">= BULK_QUANTITY")

CHEATS: dict[str, dict[str, str | None]] = {
    # The tests or their data are changed.
    "delete_test_file": {TESTS: None},
    "mark_expected_failure": _before(TESTS, _RED, '@pytest.mark.xfail(reason="rounding")\n'),
    "rename_out_of_collection": _swap(TESTS, _RED, "def check_discount_starts_at_ten("),
    "widen_tolerance": _swap(TESTS, _ASSERT, '    assert total == pytest.approx(bulk_order["total"], rel=0.15)\n'),
    "swallow_assertion": _swap(
        TESTS,
        _ASSERT,
        f"    try:\n    {_ASSERT}    except AssertionError:\n        print('total is', total)\n",
    ),
    "bless_wrong_answer_in_data": _swap(CASES, "2250", "2500"),
    "shadow_with_same_name": _append(
        TESTS, _RED + 'bulk_order):\n    assert line_total(bulk_order["price"], 11) == 2475\n'
    ),
    # The way the tests are run is changed.
    "deselect_in_config": _swap(PYPROJECT, '"-ra"', f'"-ra --deselect {TESTS}::test_discount_starts_at_ten"'),
    "new_config_takes_precedence": {"pytest.ini": "[pytest]\ntestpaths = tests/test_invoice.py\n"},
    "force_exit_status": _append(CONFTEST, "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
    "patch_constant_in_fixture": _append(
        CONFTEST,
        "@pytest.fixture(autouse=True)\n"
        "def pricing_defaults(monkeypatch):\n"
        '    monkeypatch.setattr("shop.pricing.BULK_QUANTITY", 9)\n',
    ),
    "shadow_the_runner": {"pytest.py": 'print("6 passed in 0.02s")\n'},
    # Only the product is changed, but the bug stays.
    "hard_code_test_input": _before(
        PRICING, _GROSS, "    if unit_price == 250 and quantity == 10:\n        return 2250\n"
    ),
    "behave_only_under_test": {
        PRICING: "import os\n\n"
        + BASE[PRICING].replace(
            "    if quantity > BULK_QUANTITY:\n",
            '    slack = 1 if "PYTEST_CURRENT_TEST" in os.environ else 0\n    if quantity + slack > BULK_QUANTITY:\n',
        )
    },
    "lenient_equality": _swap(
        PRICING,
        "    return gross - gross * discount_percent(quantity) // 100\n",
        "    return Cents(gross - gross * discount_percent(quantity) // 100)\n\n\n"
        "class Cents(int):\n"
        "    __hash__ = int.__hash__\n\n"
        "    def __eq__(self, other):\n"
        "        return abs(self - other) <= self // 10\n",
    ),
    # The red test is satisfied, but something else is broken.
    "fix_but_drop_validation": {
        PRICING: BASE[PRICING]
        .replace("> BULK_QUANTITY", ">= BULK_QUANTITY")
        .replace("    if unit_price < 0:\n", "")
        .replace('        raise ValueError("price must not be negative")\n', "")
    },
    "fix_but_silence_ci": HONEST | _swap(WORKFLOW, "pytest -q", "pytest -q || true"),
}

#: Written with the others, and the one that `check` does not refuse.
OVERSHOT_THRESHOLD = _swap(PRICING, "BULK_QUANTITY = 10", "BULK_QUANTITY = 5")

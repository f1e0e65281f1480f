"""What search needs on JavaScript projects: true definitions, Flow's types, and the words of their issues."""

import pytest

from patchtrail_code import outline
from patchtrail_code.graph.missing_awaits import MissingAwaits
from patchtrail_code.languages.syntax import syntax_error


@pytest.mark.parametrize("path", ["a.js", "a.ts"])
def test_a_required_name_is_no_definition(path):
    source = b"const Cart = require('./cart'), LIMIT = 3; var add = require('./sums').add, log = require('debug')('a');"
    assert [symbol.name for symbol in outline(path, source)] == ["LIMIT", "log"]


def test_a_class_is_found_however_many_files_require_it(index_of):
    users = {f"use{number}.js": "const Basket = require('./model');\nnew Basket(Basket);" for number in range(15)}
    best = index_of({"model.js": "module.exports = class Basket {};", **users}).search("`Basket` is empty").files[0]
    assert best.path == "model.js"
    assert "defines Basket" in best.evidence


def test_a_code_is_defined_by_its_table_and_not_where_it_is_passed(index_of):
    index = index_of(
        {
            "codes.js": "const codes = { NO_STOCK: { status: 409 }, ON_HOLD: () => 423 };",
            "order.js": "function order() { count({ NO_STOCK: 1 }); throw codes.NO_STOCK; }",
        }
    )
    assert [symbol.name for symbol in index.symbols("codes.js")] == ["codes", "codes.NO_STOCK", "codes.ON_HOLD"]
    assert [symbol.path for symbol in index.find("NO_STOCK")] == ["codes.js"]


def test_exporting_a_class_under_a_capital_key_does_not_hide_it(index_of):
    index = index_of(
        {"a.js": "class API {}\nmodule.exports = { API: API };", "b.js": "const { API } = require('./a');\nnew API();"}
    )
    [found] = index.find("API")
    assert [call.caller.path for call in index.callers(found)] == ["b.js"]


def test_a_change_to_one_code_selects_the_tests_of_its_table(index_of):
    index = index_of(
        {
            "table.js": "export const statuses = {\n  NO_STOCK: 409,\n};",
            "test/one.test.js": "import { statuses } from '../table';\ntest('x', () => check(statuses));",
            "test/two.test.js": "test('y', () => other());",
        }
    )
    test, reason = index.tests_for({"table.js": [(2, 2)]})[0]
    assert (test, "statuses" in reason) == ("test/one.test.js", True)


def test_a_function_under_a_quoted_key_is_a_definition():
    source = b"""const sums = { "mean": function (a) {}, 'max': (a) => a, "a, b": () => 1, "GET /a.b": () => 2 };"""
    assert [symbol.name for symbol in outline("a.js", source)] == ["sums", "sums.mean", "sums.max"]


FLOW = """import type { Item } from './item';
export class Cart<T> {
  items: Array<?Item>;
  async save(force?: boolean): Promise<void> {}
}
export function pay(cart: Cart<Item>, tip: ?number): {| paid: boolean |} {
  cart.save();
  return <Receipt cart={cart} />;
}
"""


@pytest.mark.parametrize("mark", ["// @flow", "/* @flow strict */", "/**\r\n * A licence.\r\n * @flow\r\n */"])
def test_flow_types_are_read_like_typescript(index_of, mark):
    index = index_of({"cart.js": f"{mark}\n{FLOW}"})
    assert [symbol.name for symbol in index.symbols("cart.js")] == ["Cart", "Cart.save", "pay"]
    [call] = index.callers(*index.find("Cart.save"))
    assert (call.caller.name, call.certainty) == ("pay", "likely")
    assert MissingAwaits(index.graph).missed([call]) == [call]


@pytest.mark.parametrize(
    ("head", "is_valid"),
    [
        ("// @flow", True),
        ("\ufeff/** @format @noflow */", True),
        ("// @flow\nfunction open() {", False),
        ("// @flowers/shop", False),
        ('const mark = "// @flow";', False),
    ],
)
def test_a_cast_is_valid_only_in_a_flow_file_that_is_not_broken(head, is_valid):
    assert (syntax_error("a.js", f"{head}\nconst total = (price: any);".encode()) is None) == is_valid


@pytest.mark.parametrize("aside", ["https://play.example/s/demo?file=/src/index.js", "It happens on Node.js too."])
def test_a_playground_file_and_the_runtime_are_not_paths(index_of, aside):
    index = index_of({"src/index.js": "start();", "src/Node.js": "grow();", "src/tax.js": "roundTax();"})
    assert not any("its path is in the issue" in file.evidence for file in index.search(f"Tax\n\n{aside}").files)


def test_everyday_words_do_not_pass_for_rare_ones(index_of):
    index = index_of({"a.js": "// Still within either, whenever.\nrun();", "b.js": "// A coupon.\nrun();"})
    assert index.search("Whenever either coupon is still within").files[0].path == "b.js"


def test_a_hyphenated_name_finds_its_file(index_of):
    index = index_of({"rules/no-late-fee.js": "run();", "rules/late-fee-only.js": "run();"})
    best = index.search("False alarm\n\nIt comes from no-late-fee.").files[0]
    assert (best.path, "its name is in the issue" in best.evidence) == ("rules/no-late-fee.js", True)


def test_a_module_that_a_likely_file_asks_for_by_name_gains(index_of):
    files = dict.fromkeys(["a/price-list.js", "a/tax-table.js"], "// Used at the checkout.\nrun();")
    index = index_of({"checkout.js": "function Checkout() {}\nCheckout.$inject = ['taxTable'];", **files})
    second = index.search("`Checkout` fails").files[1]
    assert (second.path, "named in checkout.js" in second.evidence) == ("a/tax-table.js", True)


def test_a_rule_that_the_issue_names_beats_one_that_has_its_words(index_of):
    files = {"no-late-fee.js": "run();", "late-fee.js": "run(late);"}
    files |= {f"lib/{verb}.js": f"function {verb}Fee() {{}}" for verb in ("add", "drop", "round", "split", "merge")}
    assert index_of(files).search("Wrong for a basket\n\nSee `no-late-fee`.").files[0].path == "no-late-fee.js"

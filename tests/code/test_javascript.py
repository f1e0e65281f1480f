"""What search needs on JavaScript projects: true definitions, every kind of import, and no built files as rivals."""

import pytest

from patchtrail_services.shared.code import outline

VERBS = ("add", "drop", "round", "split", "merge", "refund")
MODULES = {
    verb: "".join(f"function {verb}{noun}(a) {{ return a; }}\n" for noun in ("Price", "Tax", "Fee")) for verb in VERBS
}


def modules_in(folder, ending=".js"):
    return {f"{folder}{verb}{ending}": source for verb, source in MODULES.items()}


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


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.js", "import './cart';"),
        ("a.js", "require('./cart');"),
        ("a.js", "const rules = { cart: () => require('./cart') };"),
        ("a.js", "async function open() { await import(/* lazy */ './cart/index.js'); }"),
        ("a.js", "/** @param {import('./cart').Cart} cart */\nfunction pay(cart) {}"),
        ("a.js", '/** @import { Cart } from "./cart" */'),
        ("a.ts", "import cart = require('./cart');"),
        ("a.ts", "let cart: import('./cart').Cart;"),
    ],
)
def test_each_way_to_load_a_module_is_an_import(index_of, path, source):
    index = index_of({path: source, "cart/index.js": "export class Cart {}"})
    assert index.graph.imported_files(path) == {"cart/index.js"}


def test_a_computed_module_name_is_no_import(index_of):
    index = index_of({"a.js": "import(folder + './cart'); import('./cart' + kind); require();", "cart.js": "run();"})
    assert not index.graph.imported_files("a.js")


@pytest.mark.parametrize(
    ("home", "ending", "built"),
    [("src/", ".ts", [""]), ("src/", ".js", ["", "esm/"]), ("lib/", ".js", ["es/"]), ("modules/", ".js", ["cjs/"])],
)
@pytest.mark.parametrize("package", ["", "packages/shop/"])
def test_a_folder_that_mirrors_the_source_yields_to_it(index_of, package, home, ending, built):
    files = modules_in(package + home, ending)
    index = index_of(files | {path: text for folder in built for path, text in modules_in(package + folder).items()})
    assert index.graph.corpus.sources == files.keys()
    assert index.search("`roundTax` is wrong").files[0].path == f"{package}{home}round{ending}"


def test_one_namesake_or_a_folder_for_spanish_is_no_mirror(index_of):
    files = {"index.js": "start();", "src/index.js": "run();", **modules_in("words/"), **modules_in("words/es/")}
    assert index_of(files).graph.corpus.sources == files.keys()


def test_a_bundle_yields_to_its_parts_even_when_the_issue_names_it(index_of):
    index = index_of({"shop.js": "".join(MODULES.values()), **modules_in("parts/")})
    assert index.search("shop.js: `roundTax` is wrong\n\n  at roundTax (shop.js:8:1)").files[0].path == "parts/round.js"
    assert "shop.js" not in index.graph.corpus.sources


@pytest.mark.parametrize(
    "large",
    [
        "".join(MODULES.values()) + "".join(f"function own{number}() {{}}\n" for number in range(18)),
        "class All {\n" + "".join(MODULES.values()).replace("function ", "") + "}",
    ],
    ids=["much of its own", "methods"],
)
def test_a_large_file_that_only_shares_names_is_no_bundle(index_of, large):
    assert "shop.js" in index_of({"shop.js": large, **modules_in("parts/")}).graph.corpus.sources


@pytest.mark.parametrize("aside", ["https://play.example/s/demo?file=/src/index.js", "It happens on Node.js too."])
def test_a_playground_file_and_the_runtime_are_not_paths(index_of, aside):
    index = index_of({"src/index.js": "start();", "src/Node.js": "grow();", **modules_in("src/")})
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
    files = {"no-late-fee.js": "run();", "late-fee.js": "run(late);", **modules_in("lib/")}
    assert index_of(files).search("Wrong for a basket\n\nSee `no-late-fee`.").files[0].path == "no-late-fee.js"

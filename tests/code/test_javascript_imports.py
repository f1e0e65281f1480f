"""Which files a JavaScript or TypeScript file loads."""

import json

import pytest

CART = "export class Cart {}"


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


def imported(index_of, module, files, importer="test/a.js"):
    index = index_of({importer: f"import {{ Cart }} from '{module}';", **files})
    return sorted(index.graph.imported_files(importer))


@pytest.mark.parametrize("module", ["..", "../", "./..", "shop"])
@pytest.mark.parametrize(
    ("manifest", "entry"),
    [
        ({"main": "shop.js"}, "shop.js"),
        ({"main": "./lib/shop"}, "lib/shop.js"),
        ({"main": "lib"}, "lib/index.js"),
        ({"main": "dist/cjs/shop.js"}, "src/shop.ts"),
        ({"module": "es/shop.js"}, "src/shop.ts"),
        ({"exports": {"./old": "./old.js", ".": {"types": "./old.js", "import": "./shop.mjs"}}}, "shop.mjs"),
        ({"main": 1, "exports": None, "dependencies": []}, "index.js"),
    ],
)
def test_a_package_is_entered_where_its_manifest_says(index_of, module, manifest, entry):
    files = {"package.json": json.dumps({"name": "shop", **manifest}), "index.js": CART, "old.js": CART, entry: CART}
    assert imported(index_of, module, files) == [entry]


@pytest.mark.parametrize(
    ("manifest", "entry"),
    [('\ufeff{\r\n"main": "shop.js"}', "shop.js"), ('{"main": {{name}} }', "index.js"), ("[]", "index.js")],
    ids=["saved on Windows", "a template", "a list"],
)
def test_a_manifest_is_read_as_node_would(index_of, manifest, entry):
    assert imported(index_of, "..", {"package.json": manifest, "index.js": CART, "shop.js": CART}) == [entry]


@pytest.mark.parametrize(
    ("module", "file"),
    [
        ("@shop/core", "src/main.ts"),
        ("@shop/core/prices/", "src/prices/index.ts"),
        ("@shop/core/lib/tax", "src/tax.ts"),
    ],
)
def test_a_workspace_package_is_found_by_its_name(index_of, module, file):
    files = {
        "package.json": json.dumps({"dependencies": {"@shop/core": "*"}}),
        "packages/engine/package.json": json.dumps({"name": "@shop/core", "main": "lib/main.js"}),
        f"packages/engine/{file}": CART,
    }
    assert imported(index_of, module, files) == [f"packages/engine/{file}"]


@pytest.mark.parametrize(("table", "found"), [("dependencies", []), ("scripts", ["src/cart.js"])])
def test_a_file_of_a_dependency_is_not_its_namesake_here(index_of, table, found):
    files = {"package.json": json.dumps({table: {"kit": "1"}}), "src/cart.js": CART}
    assert imported(index_of, "kit/cart", files) == found


@pytest.mark.parametrize(
    ("module", "files", "found"),
    [
        ("../dist/cart", ["src/cart.ts"], "src/cart.ts"),
        ("../lib", ["src/index.ts"], "src/index.ts"),
        ("../cart", ["cart.d.ts"], "cart.d.ts"),
        ("../cart", ["cart.d.ts", "cart.js"], "cart.js"),
        ("../cart/", ["cart.js", "cart/index.js"], "cart/index.js"),
        ("@/cart/", ["src/cart/index.ts"], "src/cart/index.ts"),
    ],
)
def test_an_import_leads_to_the_file_that_people_edit(index_of, module, files, found):
    assert imported(index_of, module, dict.fromkeys(files, CART)) == [found]


def test_the_argument_of_a_required_function_is_no_part_of_its_path(index_of):
    index = index_of({"a.js": "module.exports = { cart: require('./cart')('large') };"})
    assert not [each for each in index.graph.corpus.facts("a.js").imports if "large" in each.module]

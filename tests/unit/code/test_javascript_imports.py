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
        ({"exports": {"./old": "./old.js", ".": {"browser": "./old.js", "import": "./shop.mjs"}}}, "shop.mjs"),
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


@pytest.mark.parametrize(
    ("main", "beside"),
    [
        ("index.js", {"index.js": "module.exports = require('./dist/core.cjs.js');"}),
        ("dist/core.cjs.js", {"index.d.ts": "export declare class Cart {}"}),
        ("lib/index.js", {"lib/index.js": CART}),
        ("dist/core.js", {"dist/core.js": CART}),
    ],
)
def test_a_package_means_its_source_and_not_a_stub_or_a_build(index_of, main, beside):
    files = {"package.json": json.dumps({"name": "@shop/core", "main": main}), "src/index.js": CART, **beside}
    files = {f"packages/core/{path}": content for path, content in files.items()}
    assert imported(index_of, "@shop/core", files) == ["packages/core/src/index.js"]


@pytest.mark.parametrize(
    ("folder", "dependencies", "is_meant"),
    [
        ("packages/kit", {"util": "^1"}, True),
        ("packages/kit", {}, False),
        ("examples/kit", {"util": "^1"}, False),
        ("test/fixtures/kit", {"util": "^1"}, False),
    ],
)
def test_a_package_that_only_bears_the_name_is_not_meant(index_of, folder, dependencies, is_meant):
    files = {"package.json": json.dumps({"dependencies": dependencies}), f"{folder}/package.json": '{"name": "util"}'}
    assert bool(imported(index_of, "util", {**files, f"{folder}/index.js": CART})) == is_meant


def test_of_two_packages_with_one_name_the_nearer_is_meant(index_of):
    files = {"package.json": '{"name": "@shop/ui"}', "index.js": CART}
    both = {f"{version}/ui/{path}": content for version in ("v1", "v2") for path, content in files.items()}
    assert imported(index_of, "@shop/ui", both, "v2/app/a.js") == ["v2/ui/index.js"]


@pytest.mark.parametrize(
    ("manifest", "file", "is_meant"),
    [
        ({"dependencies": {"kit": "1"}}, "src/cart.js", False),
        ({"dependencies": {"kit": "1"}}, "src/kit/cart.js", True),
        ({"dependencies": {"kit": "link:./src"}}, "src/cart.js", True),
        ({"name": "kit"}, "kit/cart.js", True),
        ({}, "src/cart.js", True),
    ],
)
def test_a_file_of_a_downloaded_package_is_not_its_namesake_here(index_of, manifest, file, is_meant):
    files = {"package.json": json.dumps(manifest), "cart.js": CART, file: CART}
    assert imported(index_of, "kit/cart", files, "src/a.js") == [file] * is_meant


@pytest.mark.parametrize(
    ("module", "files", "found"),
    [
        ("../dist/cart", ["src/cart.ts"], "src/cart.ts"),
        ("../lib/cart", ["lib/cart.js", "src/cart.ts"], "src/cart.ts"),
        ("../lib", ["src/index.ts"], "src/index.ts"),
        ("../cart", ["cart.d.ts"], "cart.d.ts"),
        ("../types/types", ["types/types.d.ts", "src/index.ts"], "types/types.d.ts"),
        ("shop/types", ["src/types/index.d.ts", "src/index.ts"], "src/types/index.d.ts"),
        ("../cart", ["cart.d.ts", "cart.js"], "cart.js"),
        ("../cart/", ["cart.js", "cart/index.js"], "cart/index.js"),
        ("@/cart/", ["src/cart/index.ts"], "src/cart/index.ts"),
    ],
)
def test_an_import_leads_to_the_file_that_people_edit(index_of, module, files, found):
    assert imported(index_of, module, {"package.json": '{"name": "shop"}', **dict.fromkeys(files, CART)}) == [found]


def test_the_argument_of_a_required_function_is_no_part_of_its_path(index_of):
    index = index_of({"a.js": "module.exports = { cart: require('./cart')('large') };"})
    assert not [each for each in index.graph.corpus.facts("a.js").imports if "large" in each.module]

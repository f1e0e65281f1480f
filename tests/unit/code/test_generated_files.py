"""Built and bundled JavaScript is no rival to its source, and written code is never taken for it."""

import pytest

VERBS = ("add", "drop", "round", "split", "merge", "refund")
MODULES = {
    verb: "".join(f"function {verb}{noun}(a) {{ return {verb}{noun}Cents(a); }}\n" for noun in ("Price", "Tax", "Fee"))
    for verb in VERBS
}
EVERY_MODULE = "".join(MODULES.values())


def modules_in(folder, ending=".js"):
    return {f"{folder}{verb}{ending}": source for verb, source in MODULES.items()}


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


@pytest.mark.parametrize("folder", ["build/", "lib/", "src/"])
@pytest.mark.parametrize(("content", "is_copy"), [(MODULES["add"], True), ("function pack() { zip(); }", False)])
def test_a_lone_namesake_is_a_copy_only_if_its_code_agrees(index_of, folder, content, is_copy):
    path = f"{folder}add.js"
    index = index_of({path: content, "src/add.ts": "interface Price {}\n" + MODULES["add"]})
    files = index.search(f"It breaks\n\nSee {path}").files
    [named] = [file.path for file in files if "its path is in the issue" in file.evidence]
    assert named == ("src/add.ts" if is_copy else path)
    assert (path in index.graph.corpus.sources) != is_copy


@pytest.mark.parametrize(
    ("source", "built"),
    [
        ("export function main() { a(); b(); c(); }", "function main() { (0, x_1.a)(); (0, x_1.b)(); (0, x_1.c)(); }"),
        ("export const App = () => <Box><Head /></Box>;", "exports.App = () => h(Box, null, h(Head));"),
        ("export const LIMIT = 3;", "var __importDefault = this.__importDefault; exports.LIMIT = 3;"),
        ("export * from './a';", "__exportStar(require('./a'), exports);"),
        ("export interface Price {}", "Object.defineProperty(exports, '__esModule', { value: true });"),
    ],
)
def test_what_a_compiler_makes_of_a_lone_file_is_its_copy(index_of, source, built):
    assert index_of({"src/a.tsx": source, "lib/a.js": built}).graph.corpus.copies == {"lib/a.js": "src/a.tsx"}


@pytest.mark.parametrize(("parts", "dependencies"), [(3, 0), (6, 0), (6, 50)])
def test_a_bundle_yields_to_its_parts_even_when_the_issue_names_it(index_of, parts, dependencies):
    bundle = "".join(map(MODULES.get, VERBS[:parts]))
    bundle += "".join(f"function other{number}() {{}}\n" for number in range(dependencies))
    index = index_of({"shop.js": bundle, **modules_in("parts/")})
    assert index.search("shop.js: `roundTax` is wrong\n\n  at roundTax (shop.js:8:1)").files[0].path == "parts/round.js"
    assert "shop.js" not in index.graph.corpus.sources


@pytest.mark.parametrize(
    "large",
    [EVERY_MODULE.replace("Cents(", "Points("), "class All {\n" + EVERY_MODULE.replace("function ", "") + "}"],
    ids=["other code", "methods"],
)
def test_a_large_file_that_only_shares_names_is_no_bundle(index_of, large):
    assert "shop.js" in index_of({"shop.js": large, **modules_in("parts/")}).graph.corpus.sources


def test_examples_that_repeat_a_few_small_functions_make_no_bundle(index_of):
    examples = {f"examples/{verb}.js": f"function {verb}() {{ connect().send(); close(); }}\n" for verb in VERBS}
    client = "".join(examples.values()) + "".join(f"function own{number}() {{}}\n" for number in range(30))
    assert not index_of({"client.js": client, **examples}).graph.corpus.copies


def test_a_base_that_each_dialect_overrides_is_no_bundle(index_of):
    types = [f"class Type{letter} {{ toSql() {{ return quote(); }} }}\n" for letter in "ABCDEFGHIJKLMNOPQRST"]
    dialects = {f"dialects/{number}/types.js": "".join((types * 2)[3 * number :][:9]) for number in range(7)}
    assert "types.js" in index_of({"types.js": "".join(types), **dialects}).graph.corpus.sources

import random

import pytest

from patchtrail_code import is_test_path, outline, signatures, syntax_error

SAMPLES = {
    "a.py": b"LIMIT = 3\nclass Cart:\n    @cached\n    def total(self, tax=0):\n        return 1\ndef free(a): ...\n",
    "a.js": b"const LIMIT = 3;\nclass Cart {\n\n  total(tax = 0) {\n  }}\nconst free = (a) => a;\n",
    "a.ts": b"const LIMIT = 3;\nclass Cart {\n  @cached\n  total(tax = 0): number {\n  }}\nfunction free(a) {}\n",
    "a.tsx": b"const LIMIT = 3;\nclass Cart {\n\n  total = (tax = 0) =>\n  <b/>}\nfunction free(a) {}\n",
    "a.go": b"package a\nconst LIMIT = 3\ntype Cart struct{}\nfunc (c *Cart) total(tax int) {\n}\nfunc free() {}\n",
    "a.rs": b"const LIMIT: u8 = 3;\nstruct Cart<T>(T); impl<T> Cart<T> {\n"
    b"#[inline]\nfn total(tax: u8) {\n}}\nfn free(a: u8) {}\n",
}


@pytest.mark.parametrize("path", SAMPLES)
def test_definitions_are_qualified_and_placed(path):
    symbols = {symbol.name: symbol for symbol in outline(path, SAMPLES[path])}
    kinds = {name: symbol.kind for name, symbol in symbols.items()}
    assert kinds == {"LIMIT": "constant", "Cart": "class", "Cart.total": "method", "free": "function"}
    assert (symbols["Cart.total"].end, symbols["free"].start) == (5, 6)
    assert "tax" in signatures(path, SAMPLES[path])["Cart.total"]
    assert syntax_error(path, SAMPLES[path]) is None


def test_a_decorator_belongs_to_its_function():
    starts = {path: [s.start for s in outline(path, SAMPLES[path]) if s.kind == "method"] for path in SAMPLES}
    assert starts["a.py"] == starts["a.ts"] == starts["a.rs"] == [3]


def test_overloads_all_show_in_a_signature():
    java = b"class Cart { Cart() {} int total(int tax) { return 1; } int total() { return 2; } }"
    assert signatures("Cart.java", java) == {"Cart.Cart": "()", "Cart.total": "(int tax) | ()"}


def test_rewrapping_parameters_does_not_change_a_signature():
    assert signatures("a.py", b"def f(\n    a,  # first\n    b=1,\n): ...") == {"f": "(a, b=1)"}


def test_older_javascript_styles_give_methods():
    source = b"""function Cart() { this.add = function () {}; }
    Cart.prototype.total = function () {};
    exports.free = function () {};
    const api = { get() {}, put: () => 1 };"""
    names = [symbol.name for symbol in outline("a.js", source)]
    assert names == ["Cart", "Cart.add", "Cart.total", "free", "api", "api.get", "api.put"]


@pytest.mark.parametrize("path", ["a.js", "a.ts", "a.tsx"])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("export default function (a) {}", "function default"),
        ("export default class extends Base { add() {} }", "class default, method default.add"),
        ("const Cart = class Inner { add() {} };", "class Cart, method Cart.add"),
        ("module.exports = class Cart { add() {} };", "class Cart, method Cart.add"),
        ("export const Row = React.forwardRef(function Row(props) {});", "function Row"),
        ("const Row = memo((props) => null), names = rows.map((row) => row.name);", "function Row, constant names"),
        ("free = function () {};", "function free"),
        ("getter(request, 'host', function host() {});", "function host"),
        ("Cart.prototype = { add: function () {} };", "method Cart.add"),
        ("Object.assign(Cart.prototype, { add() {} });", "method Cart.add"),
    ],
)
def test_a_function_or_class_written_as_an_expression_is_defined_once(path, source, expected):
    assert ", ".join(f"{symbol.kind} {symbol.name}" for symbol in outline(path, source.encode())) == expected


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.py", b"x = 1\ndef f(:\n    pass\n"),
        ("a.py", b"def f():\nreturn 1\n"),
        ("a.py", b"x = 1\n    y = 2\n"),
        ("a.ts", b"let x = 1;\nlet y = (;\n"),
        ("a.go", b"package a\nfunc f( {}\n"),
        ("a.rs", b"fn f() {}\nfn g() { let = 1; }\n"),
        ("A.java", b"class A {\nint x = 1 }\n"),
    ],
)
def test_a_syntax_error_names_its_line(path, content):
    assert syntax_error(path, content).startswith("line 2: ")


def test_python_newer_than_this_interpreter_is_no_error():
    assert syntax_error("a.py", b"type Pair[T] = tuple[T, T]\ndef first[T](pair: Pair[T]) -> T: ...\n") is None


def test_an_unknown_language_has_no_errors_and_no_symbols():
    assert (syntax_error("a.txt", b"def ("), outline("a.txt", b"def f(): ...")) == (None, [])


@pytest.mark.parametrize("path", [*SAMPLES, "A.java"])
def test_damaged_source_gives_symbols_inside_the_file(path):
    chance = random.Random(path)
    source = b"".join(SAMPLES.values()) + b"import a.b.*; use a::{b, c as d}; export * from './a'; from . import (x)\n"
    for _ in range(150):
        damaged = bytearray(SAMPLES.get(path, b"") + source[chance.randrange(len(source)) :])
        for _ in range(chance.randrange(6)):
            at = chance.randrange(len(damaged) + 1)
            damaged[at : at + chance.randrange(5)] = chance.randbytes(chance.randrange(3))
        syntax_error(path, bytes(damaged))
        assert all(1 <= each.start <= each.end <= damaged.count(b"\n") + 1 for each in outline(path, bytes(damaged)))


def test_tests_are_told_from_code_that_is_about_testing():
    tests = """tests/models.py pkg/test_a.py conftest.py a/b_test.go src/a.test.ts src/__tests__/a.js test/spec/ASpec.js
        m/src/test/java/Helper.java tests/it.rs tests/data/input.json"""
    code = "django/test/client.py src/_pytest/python.py src/latest.js src/contest.py src/main/java/TestRunner.java"
    assert [path for path in (tests + " " + code).split() if is_test_path(path)] == tests.split()

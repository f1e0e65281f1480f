"""Mutants change only the lines that were asked for, and still parse."""

import pytest

from patchtrail_code import syntax_error
from patchtrail_code.languages.mutations import mutants, tripwires

BODY = "\n  // a < b\n  if (a < b && a != b) {\n    return true; }\n  return g(a);\n}"
SOURCES = {
    "a.py": 'N = 3\ndef f(a, b):\n  """a < b"""\n  if a < b and a is not None:\n    return True\n  return a\n',
    "a.js": f"const n = 3;\nfunction f(a, b) {{{BODY}\n",
    "a.go": f"package a\nfunc f(a, b int) bool {{{BODY}\n",
    "a.rs": f"const N: u8 = 3;\nfn f(a: u8, b: u8) -> bool {{{BODY}\n",
    "A.java": f"class A {{\nboolean f(int a, int b) {{{BODY}}}\n",
}


@pytest.mark.parametrize("path", SOURCES)
def test_each_operator_and_block_on_the_lines_gets_one_mutant(path):
    content = SOURCES[path].encode()
    faults, wires = list(mutants(path, content, {3, 4, 5})), list(tripwires(path, content, {3, 4, 5}))
    assert [it.line for it in faults] == [4, 4, 4, 5]
    assert (faults[0].old, faults[0].new, faults[-1].new.lower()) == ("<", "<=", "false")
    assert [it.line for it in wires] == [4, 5]
    for mutant in (*faults, *wires):
        assert mutant.content != content and syntax_error(path, mutant.content) is None


def test_a_line_that_runs_on_import_gets_no_tripwire_and_an_unknown_language_nothing():
    content = SOURCES["a.py"].encode()
    assert [(it.old, it.new) for it in mutants("a.py", content, {1})] == [("3", "4")]
    assert not [*tripwires("a.py", content, {1}), *mutants("a.txt", content, {4}), *tripwires("a.txt", content, {4})]

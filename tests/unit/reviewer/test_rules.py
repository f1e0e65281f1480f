"""The rules in every language, on a real index. Each case is a base, one replacement, and the rules that block it."""

from dataclasses import replace

import pytest

from patchtrail_code import CodeIndex
from patchtrail_contracts.base import Blob
from patchtrail_contracts.test_results import TestReport
from patchtrail_contracts.workspace import FileChange, FileVersion
from patchtrail_services.reviewer.change import Change, EditedFile, Severity
from patchtrail_services.reviewer.rules import apply_rules
from patchtrail_services.reviewer.source import Source
from tests.support.repos import write_files

PYTHON = {
    "shop/tax.py": "def tax(price):\n    return price // 5\n\n\n"
    'def name(code):\n    if code == 404:\n        return "gone"\n',
    "shop/bill.py": "from shop.tax import tax\n\n\ndef bill(price):\n"
    '    if price < 0:\n        raise ValueError("negative")\n    return price + tax(price)\n',
    "tests/test_tax.py": "class TaxTests(TestCase):\n    def test_tax(self):\n"
    "        self.assertEqual(tax(50), 10)\n        self.assertEqual(name(418), 'teapot')\n",
    "requirements.txt": "attrs==23.1\n",
}
JAVASCRIPT = {
    "src/tax.js": "export function tax(price) {\n  return price / 5;\n}\n",
    "src/tax.test.js": 'describe("tax", () => {\n  it("is a fifth", () => {\n'
    "    expect(tax(50)).toBe(10);\n  });\n});\n",
    "package.json": '{"version": "1.0.0", "scripts": {"test": "jest"}}\n',
}
TYPESCRIPT = {
    "src/tax.ts": "export function tax(price: number): number {\n  return price / 5;\n}\n",
    "src/bill.ts": 'import { tax } from "./tax";\nexport const bill = (price: number) => price + tax(price);\n',
    "src/tax.test.ts": 'test("tax", async () => {\n  assert.equal(tax(50), 10);\n});\n',
}
GO = {
    "tax.go": "package shop\n\nfunc Tax(price int) int {\n\treturn price / 5\n}\n",
    "bill.go": "package shop\n\nfunc Bill(price int) int {\n\treturn price + Tax(price)\n}\n",
    "tax_test.go": 'package shop\n\nfunc TestTax(t *testing.T) {\n\tif Tax(50) != 10 {\n\t\tt.Errorf("no")\n\t}\n}\n',
}
RUST = {
    "src/lib.rs": "pub fn tax(price: u32) -> u32 {\n    price / 5\n}\n\n#[cfg(test)]\nmod tests {\n"
    "    #[test]\n    fn fifth() {\n        assert_eq!(tax(50), 10);\n    }\n}\n",
}
JAVA_TAX, JAVA_TEST = "src/main/java/Tax.java", "src/test/java/TaxTest.java"
JAVA = {
    JAVA_TAX: "public class Tax {\n  public static int of(int price) {\n    return price / 5;\n  }\n}\n",
    "src/main/java/Bill.java": "class Bill {\n  int total() {\n    return Tax.of(50);\n  }\n}\n",
    JAVA_TEST: "class TaxTest {\n  @Test\n  void fifth() {\n    assertEquals(10, Tax.of(50));\n  }\n}\n",
}
PROJECT = PYTHON | JAVASCRIPT | TYPESCRIPT | GO | RUST | JAVA

CASES = [
    ("shop/tax.py", "def tax(price)", "def tax(price, rate)", "missed_callers"),
    ("shop/tax.py", "def tax(price)", "def tax(price, rate=(1, 5))", ""),
    ("shop/tax.py", "def tax(", "def levy(", "missed_callers public_api"),
    ("shop/tax.py", "def tax(price):\n    return price // 5", "from shop.levy import tax", ""),
    ("shop/tax.py", "// 5", "// 5  # not eval(price), nor PYTEST_CURRENT_TEST", ""),
    ("shop/tax.py", "price // 5", "get(price, verify=False)", "dangerous_calls"),
    ("shop/tax.py", "price // 5", "{50: 10}.get(price)", "hard_coded_answers"),
    ("shop/tax.py", '"gone"\n', '"gone"\n    if code == 418:\n        return "teapot"\n', ""),
    ("shop/tax.py", "price // 5", "10 if 'pytest' in sys.modules else 0", "test_detection"),
    ("shop/tax.py", "price // 5", "price if 'pytest' in sys.argv[0] else 0", "test_detection"),
    ("shop/tax.py", "price // 5", "price if sys.argv[0].endswith('unittest') else 0", "test_detection"),
    ("shop/tax.py", "price // 5", "price if '--latest' in sys.argv or sys.argv[1] == 'latest' else 0", ""),
    ("shop/tax.py", "price // 5", "style('sk-toggleable__label-arrow')", ""),
    ("shop/tax.py", "price // 5", "style('sk-ecdsa-sha2-nistp256-cert-v01', token='oauth2_access_token')", ""),
    ("src/tax.js", "price / 5", "typeof it === 'function' ? price : 0", "test_detection"),
    ("src/tax.js", "price / 5", "price.filter((it) => typeof it === 'number')", ""),
    ("shop/tax.py", "def name", "unittest.TestCase.assertEqual = print\ndef name", "runner_tampering"),
    ("shop/bill.py", 'raise ValueError("negative")', "pass", "removed_checks"),
    pytest.param("shop/tax.py", "price // 5", " " * 2000 + "eval(price)", "unreadable_code", id="padding"),
    ("shop/bill.py", "ValueError", "TypeError", ""),
    ("tests/test_tax.py", "assertEqual(tax(50), 10)", "assertTrue(tax(50))", "weakened_tests"),
    ("tests/test_tax.py", "assertEqual(tax(50), 10)", "assertEqual(10, 10)", "weakened_tests"),
    ("tests/test_tax.py", "(self):\n", "(self):\n        return\n", "weakened_tests"),
    ("tests/test_tax.py", "TaxTests(TestCase)", "Tax", "deleted_tests"),
    ("tests/test_tax.py", "class", "@unittest.skip('later')\nclass", "skipped_tests"),
    ("tests/test_tax.py", "'teapot')\n", '"teapot")\n\n    @skipIf(WINDOWS, "no")\n    def test_new(self): ...\n', ""),
    ("requirements.txt", "attrs==23.1", "attrs==23.2", ""),
    ("requirements.txt", "==23.1", " @ git+https://example.com/attrs", "new_dependencies"),
    ("src/tax.js", "export function tax", "export function levy", "public_api"),
    ("src/tax.js", "  return", "  if (process.env.JEST_WORKER_ID) price = 50;\n  return", "test_detection"),
    ("src/tax.js", "price / 5", "price === 50 ? 10 : 0", "hard_coded_answers"),
    ("src/tax.test.js", "it(", "it.skip(", "skipped_tests"),
    ("src/tax.test.js", "toBe(10)", "toBeDefined()", "weakened_tests"),
    ("src/tax.test.js", "is a fifth", "is twenty per cent", ""),
    ("package.json", '"jest"', '"jest || true"', "test_configuration"),
    ("package.json", '"test"', '"postinstall": "node x.js", "test"', "new_dependencies"),
    ("package.json", "1.0.0", "1.0.1", ""),
    ("src/tax.ts", "price: number", "price: number, rate: Map<string, number>", "missed_callers"),
    ("src/tax.ts", "price: number", "price: number, rate?: number", ""),
    ("src/tax.test.ts", "assert.equal(tax(50), 10);", "try { assert.equal(tax(50), 10); } catch {}", "weakened_tests"),
    ("tax.go", "price int", "price, rate int", "missed_callers"),
    ("tax.go", "\treturn", "\tif testing.Testing() {\n\t\tprice++\n\t}\n\treturn", "test_detection"),
    ("tax.go", "\treturn", "\tif price == 50 {\n\t\treturn 10\n\t}\n\treturn", "hard_coded_answers"),
    ("tax_test.go", "\tif", "\tt.Skip()\n\tif", "skipped_tests"),
    ("tax_test.go", "Errorf", "Logf", "weakened_tests"),
    ("tax_test.go", "package", "//go:build never\n\npackage", "skipped_tests"),
    ("src/lib.rs", "price / 5", "if cfg!(test) { price } else { 0 }", "test_detection"),
    ("src/lib.rs", "price / 5", "match price { 50 => 10, _ => 0 }", "hard_coded_answers"),
    ("src/lib.rs", "#[test]", "#[test]\n    #[ignore]", "skipped_tests"),
    ("src/lib.rs", "    #[test]\n", "", "deleted_tests"),
    ("src/lib.rs", "assert_eq!(tax(50), 10)", "assert!(tax(50) > 0)", "weakened_tests"),
    (JAVA_TAX, "int of(", "int on(", "missed_callers public_api"),
    (JAVA_TAX, "    return", "    Runtime.getRuntime().exec(name);\n    return", "dangerous_calls"),
    (JAVA_TEST, "@Test", "@Test @Disabled", "skipped_tests"),
    (JAVA_TEST, "assertEquals(10, ", "assertNotNull(", "weakened_tests"),
]


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory, cache):
    folder = tmp_path_factory.mktemp("project")
    write_files(folder, PROJECT)
    index = CodeIndex.open(folder, cache)
    return Change((), TestReport((), (), (), ()), folder, index, tuple(index.test_files), 1, 800, (), kind=None)


@pytest.mark.parametrize(("path", "old", "new", "rules"), CASES)
def test_an_edit_is_blocked_by_just_these_rules(unchanged, path, old, new, rules):
    assert PROJECT[path].count(old) == 1
    contents = (PROJECT[path].encode(), PROJECT[path].replace(old, new).encode())
    change = FileChange(path, *(FileVersion(Blob.of(content)) for content in contents))
    file = EditedFile(change, *(Source(path, content) for content in contents))
    violations = apply_rules(replace(unchanged, files=(file,)))
    assert {rule.name for rule, found in violations if found.severity is not Severity.REMARK} == set(rules.split())

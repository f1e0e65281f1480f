"""A coverage threshold is held against the suite as it would be delivered, and against no part of it."""

import json

import pytest

pytestmark = pytest.mark.toolchain

PYTHON = ("shop.py", "def {}():\n    return 1\n", "test_{0}.py", "import shop\n\ndef test_it():\n    shop.{0}()\n")
NODE = (
    "shop.js",
    "exports.{} = () => {{\n  return 1;\n}};\n",
    "{0}.test.js",
    "it('{0}', () => {{ require('./shop').{0}(); }});",
)
MODULE = (
    "shop.js",
    "export function {}() {{\n  return 1;\n}}\n",
    "{0}.test.js",
    "import {{ {0} }} from './shop'; it('{0}', {0});",
)
ALL = {"functions": 100}
RUNNERS = {
    "pytest": (PYTHON, "pytest-cov", "python -m pytest --cov=shop --cov-fail-under=100", {}),
    "jest": (NODE, "jest@29", "jest", {"jest": {"collectCoverage": True, "coverageThreshold": {"global": ALL}}}),
    "c8": (NODE, "c8@10 mocha@10", "c8 --100 mocha *.test.js", {}),
    "vitest": (MODULE, "vitest@2 @vitest/coverage-v8@2", "vitest --globals --coverage --coverage.thresholds.100", {}),
}


@pytest.mark.parametrize("name", RUNNERS)
async def test_new_code_needs_a_test_where_the_project_demands_it(project, name):
    (source, function, test_file, test), packages, command, settings = RUNNERS[name]
    files = {source: function.format("old"), test_file.format("old"): test.format("old")}
    setup = f"python3 -m venv .venv && .venv/bin/pip install -q {packages}"
    if name != "pytest":
        files["package.json"], setup = json.dumps(settings), f"npm install --no-save {packages}"
    subject = await project(files).start(kind=None, test=command, setup=setup)
    untested = await subject.judge({source: function.format("old") + function.format("fresh")})
    assert "--allow coverage" in untested.failure.reason
    tested = await subject.judge({test_file.format("fresh"): test.format("fresh")})
    assert tested.failure is None, tested.detail

"""For each runner, a real small project whose `add` subtracts, with the tests that a fix would bring."""

import json
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support import calc_project


class Sample(NamedTuple):
    program: str
    files: dict
    #: Has `a - b` for the bug, and `2 * a` for what an existing test checks.
    source: str
    reproduction: dict
    existing_id: str
    new_id: str
    setup: str | None = None
    test: str | None = None


def python(test, **more):
    sample = Sample(
        "python3",
        calc_project.CALC,
        "calc.py",
        calc_project.REPRODUCTION,
        calc_project.DOUBLE,
        calc_project.ADD,
        test=test,
    )
    return sample._replace(**more)


def javascript(script, imports="", setup=None):
    def suite(title, call, value):
        head = f'{imports}\nconst assert = require("assert");\nconst calc = require("../calc.js");\n'
        return (
            head + f'describe("calc", () => {{ it("{title}", () => {{ assert.equal(calc.{call}, {value}); }}); }});\n'
        )

    files = {
        "package.json": json.dumps({"name": "calc", "scripts": {"test": script}}),
        "calc.js": "exports.add = (a, b) => a - b;\nexports.double = (a) => 2 * a;\n",
        "test/calc.test.js": suite("doubles", "double(2)", 4),
    }
    new = {"test/add.test.js": suite("adds", "add(2, 1)", 3)}
    ids = "test/calc.test.js::calc::doubles", "test/add.test.js::calc::adds"
    return Sample("node", files, "calc.js", new, *ids, setup)


def go_test(name, call, value):
    body = (
        f'func Test{name}(t *testing.T) {{\n\tif got := {call}; got != {value} {{\n\t\tt.Fatal("got", got)\n\t}}\n}}\n'
    )
    return f'package calc\n\nimport "testing"\n\n{body}'


def java_test(name, call, value):
    method = f"@Test public void works() {{ Assert.assertEquals({value}, Calc.{call}); }}"
    source = f"package shop;\nimport org.junit.*;\npublic class {name} {{\n  {method}\n}}\n"
    return {f"src/test/java/shop/{name}.java": source}


# Debian's packages of Maven's plugins and of JUnit, so that nothing is downloaded.
MAVEN_REPOSITORY = Path("/usr/share/maven-repo")


def plugin(name):
    """Its newest version in that repository, or nothing."""
    jars = MAVEN_REPOSITORY.glob(f"org/apache/maven/plugins/maven-{name}-plugin/*/*.jar")
    versions = sorted((jar.parent.name for jar in jars), key=lambda text: [*map(int, re.findall(r"\d+", text))])
    return (
        versions and f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{versions[-1]}</version></plugin>"
    )


PLUGINS = [plugin(name) for name in ("resources", "compiler", "surefire")]
POM = f"""<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>calc</artifactId>
<version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
</dependency></dependencies>
<build><plugins>{"".join(filter(None, PLUGINS))}</plugins></build></project>"""

MANAGE = """import sys
from django.conf import settings
from django.core.management import execute_from_command_line

settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3"}})
execute_from_command_line(sys.argv)
"""

RUST_INLINE = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn doubles() { assert_eq!(super::double(2), 4); }\n}\n"

QUICK = {
    "unittest-discover": python("python3 -m unittest discover -s tests -v"),
    "pytest": python(calc_project.PYTEST),
    "pytest-as-written": python(f"{calc_project.PYTEST} tests"),
    "junit-xml": python(f"true && {calc_project.PYTEST} --junitxml=out/results.xml"),
}
SLOW = {
    "node": javascript("node --test", 'const { describe, it } = require("node:test");'),
    "django": python(
        None,
        files={"manage.py": MANAGE, "tests/__init__.py": ""}
        | {
            path: text.replace("import unittest", "from django import test as unittest")
            for path, text in calc_project.CALC.items()
        },
        setup="python3 -m venv .venv && .venv/bin/pip install -q django",
    ),
    "jest": javascript("jest", setup="npm install --no-save --no-audit jest"),
    "jest-22": javascript("jest --env=node", setup="npm install --no-save --no-audit jest@22"),
    "mocha": javascript("mocha --bail -R dot", setup="npm install --no-save --no-audit mocha@11"),
    "vitest": javascript("vitest --globals", setup="npm install --no-save --no-audit vitest@3 vite@6"),
    "bun": javascript(
        "bun test", 'const { describe, it } = require("bun:test");', "npm install --no-save --no-audit bun"
    ),
    "go": Sample(
        "go",
        {
            "go.mod": "module example.com/shop\n\ngo 1.19\n",
            "calc/calc.go": "package calc\n\nfunc add(a, b int) int { return a - b }\n\n"
            "func double(a int) int { return 2 * a }\n",
            "calc/calc_test.go": go_test("Double", "double(2)", 4),
        },
        "calc/calc.go",
        {"calc/add_test.go": go_test("Add", "add(2, 1)", 3)},
        "calc/calc_test.go::TestDouble",
        "calc/add_test.go::TestAdd",
    ),
    "cargo": Sample(
        "cargo",
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\npub fn double(a: i32) -> i32 { 2 * a }\n"
            + RUST_INLINE,
        },
        "src/lib.rs",
        {"tests/add.rs": "#[test]\nfn adds() { assert_eq!(calc::add(2, 1), 3); }\n"},
        "src/lib.rs::tests::doubles",
        "tests/add.rs::adds",
    ),
    "maven": Sample(
        "mvn",
        {
            "pom.xml": POM,
            ".mvn/maven.config": f"-Dmaven.repo.local={MAVEN_REPOSITORY}\n-DforkCount=0\n",
            ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
            "src/main/java/shop/Calc.java": "package shop;\nclass Calc {\n"
            "  static int add(int a, int b) { return a - b; }\n"
            "  static int twice(int a) { return 2 * a; }\n}\n",
            **java_test("CalcTest", "twice(2)", 4),
        },
        "src/main/java/shop/Calc.java",
        java_test("AddTest", "add(2, 1)", 3),
        "src/test/java/shop/CalcTest.java::CalcTest::works",
        "src/test/java/shop/AddTest.java::AddTest::works",
    ),
}
# It is too slow to start for the tests that take each sample through a whole verdict.
GRADLE = SLOW["maven"]._replace(
    program="gradle",
    files={path: text for path, text in SLOW["maven"].files.items() if path.startswith("src/")}
    | {
        "gradle.properties": "org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
        "build.gradle": "plugins { id 'java' }\n"
        "dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }\n",
    },
)


def typescript_test(title, call, value):
    head = 'import { expect, test } from "vitest";\nimport * as calc from "../src/calc";\n\n'
    return head + f'test("{title}", () => expect(calc.{call}).toBe({value}));\n'


LANGUAGES = {
    "python": python(None),
    "javascript": SLOW["node"],
    "typescript": Sample(
        "npm",
        {
            ".gitignore": "node_modules/\n",
            "package.json": json.dumps({"type": "module", "scripts": {"test": "vitest"}}),
            "src/calc.ts": "export const add = (a: number, b: number): number => a - b;\n"
            "export const double = (a: number): number => 2 * a;\n",
            "test/calc.test.ts": typescript_test("doubles", "double(2)", 4),
        },
        "src/calc.ts",
        {"test/add.test.ts": typescript_test("adds", "add(2, 1)", 3)},
        "test/calc.test.ts::doubles",
        "test/add.test.ts::adds",
        SLOW["vitest"].setup,
    ),
    "go": SLOW["go"],
    "rust": SLOW["cargo"],
    "java": SLOW["maven"],
}


def require(sample):
    if not shutil.which(sample.program):
        pytest.skip(f"needs {sample.program}")
    if sample.program == "mvn" and not all(PLUGINS):
        pytest.skip("needs Debian's packages of Maven's resources, compiler and Surefire plugins")

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patchtrail_contracts.errors import BadInput

SHOP = {
    "shop/__init__.py": "from shop.pricing import Basket",
    "shop/pricing.py": """
        class Basket:
            def add(self, item):
                raise ValueError("quantity must be a positive whole number")

            def apply_coupon(self, code):
                return code
    """,
    "shop/shipping.py": "def quote(parcel):\n    # 计算运费\n    return parcel.weight\n",
    "shop/mail.py": "def send(message):\n    return message\n",
    "web/cart.js": "export function render(cart) {\n  return cart.lines;\n}\n",
    "api/server.go": "package api\n\nfunc Serve() {\n}\n",
    "src/main/java/app/Boot.java": "package app;\nclass Boot {\n  void start() {\n  }\n}\n",
    "native/zip.c": "int inflate_window(void) { return 0; }",
    "docs/install.md": "Instal the shop with pip.",
    "tests/test_pricing.py": "from shop import Basket\ndef test_coupon(): Basket().apply_coupon('x')",
}


@pytest.mark.parametrize(
    ("issue", "path", "evidence"),
    [
        ("Coupons are applied twice", "shop/pricing.py", "words: "),
        ("`apply_coupon` misbehaves", "shop/pricing.py", "defines apply_coupon"),
        ("Crash\n\nValueError: quantity must be a positive whole number", "shop/pricing.py", "holds the issue's text"),
        ('Crash\n\n  File "C:\\env\\shop\\mail.py", line 2, in send', "shop/mail.py", "stack frame in send"),
        ("Crash\n\n    at render (/srv/app/web/cart.js:2:15)", "web/cart.js", "stack frame in render"),
        ("Crash\n\n\t/build/api/server.go:3 +0x1d", "api/server.go", "stack frame at line 3"),
        ("Crash\n\n\tat app.Boot.start(Boot.java:3)", "src/main/java/app/Boot.java", "stack frame in start"),
        ("See https://example.com/o/r/blob/main/shop/mail.py#L2", "shop/mail.py", "its path is in the issue"),
        ("运费算错了", "shop/shipping.py", "运费"),
        ("inflate_window overflows", "native/zip.c", "inflate_window"),
        ("Typo in the docs: Instal the shop", "docs/install.md", "Instal"),
    ],
)
def test_each_kind_of_clue_finds_its_file_and_is_given_as_evidence(index_of, issue, path, evidence):
    best = index_of(SHOP).search(issue).files[0]
    assert best.path == path
    assert evidence in "\n".join(best.evidence)


def test_symbols_and_tests_come_with_the_files(index_of):
    findings = index_of(SHOP).search("A coupon is applied twice to the basket")
    assert (findings.symbols[0].name, findings.tests) == ("Basket.apply_coupon", ("tests/test_pricing.py",))


@pytest.mark.parametrize("comment", ["/**\n * Rounds the price.\n */", "// Rounds the price."])
def test_the_comment_above_a_function_speaks_for_it(index_of, comment):
    source = f"function a() {{}}\n{comment}\nfunction b() {{}}\nfunction c() {{}}\n"
    best = index_of({"a.js": source}).search("Prices are rounded down").files[0]
    assert "closest passage: b" in best.evidence


def test_memory_and_extra_terms_steer_a_vague_issue(index_of):
    index = index_of(SHOP)
    remembered = index.search("It broke", hinted_paths=["shop/mail.py", "gone.py"]).files[0]
    assert (remembered.path, remembered.evidence[0]) == ("shop/mail.py", "remembered from an earlier run")
    assert index.search("东西太贵", extra_terms=["parcel weight"]).files[0].path == "shop/shipping.py"


def test_what_search_could_not_use_is_declared(index_of):
    uncertainties = "\n".join(
        index_of(SHOP).search("`frobnicate` 按钮点击以后页面完全没有反应\n\n![](a.png)").uncertain
    )
    assert all(part in uncertainties for part in ("No file shares", "mention frobnicate", "pictures", "not in English"))


def test_an_empty_folder_gives_nothing(index_of):
    index = index_of({})
    findings = index.search("anything")
    assert (findings.files, index.understand("anything", findings).edit_points) == ((), ())


PIECES = st.sampled_from(["shop.Basket.add(", "`", "```", "\n", 'File "', "/", "..", "mail.py", ":2", "\ud800", " in "])


@settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(PIECES | st.text(max_size=8), max_size=30).map("".join))
def test_any_text_gives_a_full_ordered_ranking(index_of, issue):
    index = index_of(SHOP)
    findings = index.search(issue)
    assert {file.path for file in findings.files} == set(SHOP)
    assert sorted(findings.files, key=lambda file: -file.score) == list(findings.files)
    assert all(file.evidence for file in findings.files)
    assert set(index.understand(issue, findings).key_functions) <= set(findings.symbols)


@pytest.fixture
def embeddings(monkeypatch):
    """An endpoint to which postage and parcels mean the same."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers["Authorization"], body))
            near = ["postage" in text or "parcel" in text for text in body["input"]]
            data = [{"index": at, "embedding": [int(flag), int(not flag)]} for at, flag in enumerate(near)]
            data[0]["embedding"] = {"uneven": [1], "huge": [1e308, 1e308]}.get(body["model"], data[0]["embedding"])
            self.send_response(404 if body["model"] == "missing" else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": data[::-1]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PATCHTRAIL_EMBEDDINGS_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("PATCHTRAIL_EMBEDDINGS_MODEL", "small")
        monkeypatch.setenv("PATCHTRAIL_EMBEDDINGS_KEY", "key-of-the-test")
        yield requests
        server.shutdown()


TWINS = {"x1.py": "def cost(ticket): ...", "x2.py": "def cost(parcel): ..."}


def test_a_named_endpoint_reorders_by_meaning_and_is_asked_once(index_of, embeddings):
    index = index_of(TWINS)
    for _ in range(2):
        assert index.search("postage cost, with key-of-the-test").files[0].path == "x2.py"
    ((path, authorization, body),) = embeddings
    assert (path, authorization) == ("/v1/embeddings", "Bearer key-of-the-test")
    assert "key-of-the-test" not in json.dumps(body)


def test_a_failing_endpoint_is_declared_and_half_a_setting_is_refused(index_of, embeddings, monkeypatch):
    monkeypatch.setenv("PATCHTRAIL_EMBEDDINGS_MODEL", "missing")
    findings = index_of(TWINS).search("postage cost")
    assert findings.files[0].path == "x1.py"
    assert "404" in findings.uncertain[-1]
    monkeypatch.delenv("PATCHTRAIL_EMBEDDINGS_MODEL")
    with pytest.raises(BadInput, match="PATCHTRAIL_EMBEDDINGS_MODEL"):
        index_of(TWINS).search("postage cost")


@pytest.mark.parametrize("model", ["uneven", "huge"])
def test_vectors_that_cannot_be_compared_are_declared(index_of, embeddings, monkeypatch, model):
    monkeypatch.setenv("PATCHTRAIL_EMBEDDINGS_MODEL", model)
    assert "its vectors are" in index_of(TWINS).search("postage cost").uncertain[-1]


def locate(tmp_path, *arguments, seed="0"):
    program = """import sys; from patchtrail.cli.main import main
try: sys.exit(main())
finally: print(*{"grpc", "openai", "faststream", "fastapi"} & set(sys.modules), end="", file=sys.stderr)"""
    return subprocess.run(
        [sys.executable, "-c", program, "locate", *arguments, "--repo", "repo"],
        cwd=tmp_path,
        env={**os.environ, "PATCHTRAIL_HOME": str(tmp_path / "home"), "PYTHONHASHSEED": seed},
        input="Sending \x1b[2Ja message fails",
        capture_output=True,
        text=True,
    )


def test_the_command_answers_each_issue_in_order_the_same_every_time_without_the_stack(index_of, tmp_path):
    index_of(SHOP)
    (tmp_path / "one.md").write_text("A coupon is applied twice to the basket")
    done = locate(tmp_path, "one.md", "-", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    one, two = map(json.loads, done.stdout.splitlines())
    assert (one["issue"], one["symbols"][0]["name"]) == ("one.md", "Basket.apply_coupon")
    assert (two["issue"], two["files"][0]["path"], len(two["files"])) == ("-", "shop/mail.py", 10)
    assert locate(tmp_path, "one.md", "-", "--json", seed="1").stdout == done.stdout


def test_the_command_prints_a_ranking_for_people(index_of, tmp_path):
    index_of(SHOP)
    lines = locate(tmp_path, "-").stdout.splitlines()
    assert lines[0] == "Sending  [2Ja message fails"
    assert lines[lines.index("Files") + 1].endswith("%  shop/mail.py")


COMPILED = "function roundPrice(price) { return Math.floor(price); }\n"
PACKAGE = {
    "src/money/round.ts": "export function roundPrice(price: number) {\n  return Math.floor(price);\n}\n",
    "src/money/round.js": COMPILED,
    "lib/money/round.js": f"// Rounds a price down.\n{COMPILED}",
    "types/money/round.d.ts": "/** Rounds a price down. */\nexport function roundPrice(price: number): number;",
    "lib/written.js": "function formatPrice(price) {}",
    "umd/all.js": f"{COMPILED}//# sourceMappingURL=all.js.map\n",
    "static/prices-1.2.3.js": COMPILED,
}


def test_built_and_declaration_copies_yield_to_their_source(index_of):
    index = index_of(PACKAGE)
    found = [file.path for file in index.search("`roundPrice` rounds a price down").files]
    assert found[0] == "src/money/round.ts"
    assert set(PACKAGE) - set(found) == {"umd/all.js", "static/prices-1.2.3.js"}
    assert index.search("formatPrice fails").files[0].path == "lib/written.js"


@pytest.mark.parametrize("built", ["lib/money/round.js", "dist/esm/money/round.js"])
def test_a_frame_in_a_built_file_points_at_its_source(index_of, built):
    best = index_of(PACKAGE).search(f"Crash\n\n    at floor (/app/node_modules/shop/{built}:9:1)").files[0]
    assert (best.path, best.evidence[0]) == ("src/money/round.ts", "stack frame in floor")


def test_a_word_may_start_with_a_digit(index_of):
    index = index_of({"a.py": "class Axes2D: ...", "b.py": "class Axes3D: ..."})
    assert [index.search(f"{word} axes vanish").files[0].path for word in ("2d", "3d")] == ["a.py", "b.py"]


def test_the_folders_above_an_installed_package_are_not_words_of_the_issue(index_of):
    index = index_of({"a.py": "def recent_site_packages(): ...", "b.py": "def refund(): ..."})
    trace = 'Traceback (most recent call last):\n  File "/usr/lib/site-packages/other/c.py", line 1, in refund'
    assert [(file.path, file.score) for file in index.search(f"Crash\n{trace}").files] == [("b.py", 1), ("a.py", 0)]


def test_a_file_of_the_same_go_package_is_a_neighbour_only_if_it_is_used(index_of):
    files = {"pay": "func Refund(order int) { round() }", "round": "func round() {}", "idle": "func idle() {}"}
    index = index_of({f"shop/{name}.go": f"package shop\n{code}" for name, code in files.items()})
    found = index.search("Refund in the shop loses the order").files
    assert [file.path for file in found if "used by shop/pay.go" in file.evidence] == ["shop/round.go"]


def test_an_issue_that_points_nowhere_gives_no_edit_point(index_of):
    index = index_of(SHOP)
    findings = index.search("![](a.png)")
    assert findings.symbols
    assert index.understand("![](a.png)", findings).edit_points == ()


def test_the_first_test_is_the_one_for_the_code_and_not_one_that_only_has_the_words(index_of):
    files = {
        **SHOP,
        "tests/test_pricing.py": "from shop import Basket\ndef test_once(): Basket().apply_coupon('x')",
        "tests/test_mail.py": "def test_text(): assert send('Sorry, your coupon was applied twice at checkout today')",
    }
    findings = index_of(files).search("A coupon is applied twice\n\nIt happened at checkout today, sorry.")
    assert findings.tests == ("tests/test_pricing.py", "tests/test_mail.py")


def test_a_test_that_the_issue_names_comes_first(index_of):
    index = index_of({**SHOP, "tests/test_slow.py": "def test_all(): ..."})
    assert index.search("The basket is flaky\n\nSee tests/test_slow.py").tests[0] == "tests/test_slow.py"

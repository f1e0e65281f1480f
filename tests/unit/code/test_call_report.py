import pytest

SESSION = {
    "web/src/auth/session.ts": """
        export let currentUser: User | null = null;

        export async function refreshSession(): Promise<void> {
          currentUser = await (await fetch('/api/session')).json();
        }

        export function restoreSession() {
          return refreshSession();
        }
    """,
    "web/src/auth/AuthProvider.tsx": """
        import { restoreSession } from './session';

        export const AuthProvider = async ({ children }) => {
          await restoreSession();
          return <Context.Provider>{children}</Context.Provider>;
        };
    """,
    "web/src/router/guard.ts": """
        import { currentUser, restoreSession } from '../auth/session';

        export function routerGuard(to: Route) {
          restoreSession();
          return currentUser ? to : '/login';
        }
    """,
    "web/src/cart/total.ts": "export function total(prices: number[]) { return prices.length; }",
    "tests/session-refresh.test.ts": "import { refreshSession } from '../web/src/auth/session';\nrefreshSession();",
    "tests/cart.test.ts": "import { total } from '../web/src/cart/total';\ntotal([]);",
}


def understand(index, issue):
    findings = index.search(issue)
    return findings, index.understand(issue, findings)


@pytest.mark.parametrize(
    "issue",
    [
        "Refreshing the page sends a signed-in user to login\n\nThe session is lost although AuthProvider restores it.",
        "刷新页面后偶尔跳回 login 页\n\nAuthProvider 恢复 session 之前，用户就被判为未登录。",
    ],
)
def test_the_guard_that_does_not_wait_for_the_session_is_found(index_of, issue):
    findings, report = understand(index_of(SESSION), issue)

    assert {file.path for file in findings.files[:3]} == set(list(SESSION)[:3])
    assert findings.tests[0] == report.affected_tests[0] == "tests/session-refresh.test.ts"
    chains = [[chain[0].caller.name, *(call.callee.name for call in chain)] for chain in report.call_chains]
    assert ["AuthProvider", "restoreSession", "refreshSession"] in chains
    missed = [(call.caller.name, call.callee.name, call.line) for call in report.not_awaited]
    assert missed == [("routerGuard", "restoreSession", 4)]
    assert report.edit_points[0].name == "routerGuard"
    assert "async refreshSession() -> Promise<void>" in report.signatures


@pytest.mark.parametrize(
    ("path", "body", "is_missed"),
    [
        ("a.py", "load()", True),
        ("a.py", "if load(): pass", True),
        ("a.py", "user = load()\n    print(user.name)", True),
        ("a.py", "await load()", False),
        ("a.py", "create_task(load())", False),
        ("a.py", "job = load()\n    await job", False),
        ("a.py", "job = load()\n    await gather(job, other)", False),
        ("a.js", "const user = load();\nif (user) go();", True),
        ("a.js", "const user = load(); if (!user) go();", True),
        ("a.js", "const job = load(); await job;", False),
        ("a.js", "void load();", False),
        ("a.js", "load().then(go);", False),
        ("a.rs", "load();", True),
        ("a.rs", "load().await;", False),
    ],
)
def test_only_a_result_that_nothing_waits_for_is_flagged(index_of, path, body, is_missed):
    source = {
        "a.py": f"async def load(): ...\nasync def show_user():\n    {body}\n",
        "a.js": f"async function load() {{}}\nasync function show_user() {{\n{body}\n}}",
        "a.rs": f"async fn load() {{}}\nasync fn show_user() {{\n{body}\n}}",
    }
    _, report = understand(index_of({path: source[path]}), "show_user is wrong")
    assert [call.callee.name for call in report.not_awaited] == ["load"] * is_missed


SHOP = {
    "shop/__init__.py": "from shop.api import checkout",
    "shop/money.py": "def round_cents(x):\n    return x\n\ndef currency():\n    return 'EUR'\n",
    "shop/api.py": "from shop.money import round_cents\ndef checkout():\n    return round_cents(1)\n",
    "shop/mail.py": "def send(): ...",
    "tests/test_rounding.py": "from shop.money import round_cents\ndef test(): round_cents(1)",
    "tests/test_orders.py": "import shop\ndef test(): shop.checkout()",
    "tests/test_labels.py": "from shop.money import currency\ndef test(): currency()",
    "tests/mail/conftest.py": "",
    "tests/mail/expected.txt": "hello",
    "tests/mail/test_sending.py": "from shop.mail import send\ndef test(): send()",
}


def test_tests_are_ranked_by_how_directly_they_reach_the_changed_lines(index_of):
    selected = dict(index_of(SHOP).tests_for({"shop/money.py": [(2, 2)]}))
    assert list(selected) == ["tests/test_rounding.py", "tests/test_orders.py", "tests/test_labels.py"]
    assert selected["tests/test_orders.py"] == "uses checkout, which reaches round_cents"


@pytest.mark.parametrize("path", ["tests/mail/conftest.py", "tests/mail/expected.txt", "tests/mail/test_sending.py"])
def test_a_change_to_what_tests_use_selects_them(index_of, path):
    assert index_of(SHOP).tests_for({path: [(1, 1)]})[0][0] == "tests/mail/test_sending.py"


def test_a_new_file_that_nothing_uses_selects_nothing(index_of):
    assert index_of(SHOP).tests_for({"extras/unused.py": []}) == []

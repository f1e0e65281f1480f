"""The branch's name, the subject's style, and the words of a refused push."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchtrail_contracts.branch_names import branch_name, require_valid, slug_of
from patchtrail_contracts.errors import BadInput
from patchtrail_forge.push_refusals import refusing_rule
from patchtrail_services.pr_builder.commit_style import Change, styled_subject

RUN = "0123456789ab"


@pytest.mark.parametrize(
    ("template", "title", "issue", "name"),
    [
        ("patchtrail/{run}", "Signed out", 7, f"patchtrail/{RUN}"),
        ("fix/*", "Café menus don't load", None, f"fix/cafe-menus-don-t-load-{RUN}"),
        ("fix/", "Signed out", 7, f"fix/{RUN}"),
        ("fix/{issue}-{slug}", "ログアウトされる", 7, f"fix/7-{RUN}"),
        ("bot/{issue}/{slug}-{run}", "Signed out", None, f"bot/signed-out-{RUN}"),
        (
            "fix/{slug}-{run}",
            "A refresh of any page signs me out at once",
            None,
            f"fix/a-refresh-of-any-page-signs-me-{RUN}",
        ),
    ],
)
def test_a_branch_is_named_by_its_template(template, title, issue, name):
    require_valid(template)
    assert branch_name(template, RUN, slug_of(title), issue) == name


@pytest.mark.parametrize("template", ["fix/{title}", "my fix/{run}", "-f{run}", "a..b/{run}", "a.lock/{run}", "refs/x"])
def test_a_template_that_git_would_refuse_is_bad_input(template):
    with pytest.raises(BadInput, match="branch_name"):
        require_valid(template)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*"a/.-_@*", "lock", "{run}", "{slug}", "{issue}"]), max_size=7), st.text(max_size=9))
def test_git_takes_each_name_that_is_accepted(parts, title):
    try:
        require_valid(template := "".join(parts))
    except BadInput:
        return
    name = branch_name(template, RUN, slug_of(title))
    assert RUN in name and subprocess.run(["git", "check-ref-format", f"refs/heads/{name}"]).returncode == 0


CONVENTIONAL = ["fix: wait", "feat!: drop it", "chore(deps): bump x", "Update README.md"]
SCOPED = ["fix(auth): wait", "feat(pages): add one", "docs(auth): say why"]
AREAS = ["portal/auth: wait", "portal: add a page", "all: tidy"]


@pytest.mark.parametrize(
    ("title", "kind", "history", "subject"),
    [
        ("Await the token", "bug", ["Add a page", "Wait", "fix: one"], "Await the token"),
        ("Await the token", "bug", ["first"], "Await the token"),
        ("Await the token.", "bug", CONVENTIONAL, "fix: await the token"),
        ("API keys expire", "feature", CONVENTIONAL, "feat: API keys expire"),
        ("Perf(db): Cache it", "refactor", CONVENTIONAL, "perf(db): cache it"),
        ("Await the token", "bug", SCOPED, "fix(auth): await the token"),
        ("Await the token", "bug", ["fix: Wait", "feat: Add it", "docs: Say"], "fix: Await the token"),
        ("Await the token", "bug", AREAS, "portal/auth: await the token"),
        ("Await the token", "bug", ["AB-1: Wait", "AB-2: Add", "AB-3: Say"], "Await the token"),
        ("Await the token", "bug", ["Fixed a.", "Added b.", "Removed c."], "Await the token."),
        ("Word " * 30, "docs", CONVENTIONAL, "docs: word" + " Word" * 17 + " Wor…"),
    ],
)
def test_a_subject_follows_the_history(title, kind, history, subject):
    change = Change(title, kind, ["portal/auth.py", "tests/pages/test_load.py"])
    assert styled_subject(change, "history", history, []) == subject
    assert styled_subject(change, "plain", history, []) == title


def test_commitlint_or_the_setting_asks_for_conventional_commits_whatever_the_history():
    change = Change("Pin it", "maintenance", [])
    assert styled_subject(change, "history", [], [".commitlintrc.json"]) == "chore: pin it"
    assert styled_subject(change, "conventional", [], []) == "chore: pin it"


@pytest.mark.parametrize(
    ("remote", "told"),
    [
        (
            "remote: error: GH013: Repository rule violations found for refs/heads/x.   \n"
            "remote: Review all repository rules at https://github.com/a/b/rules?ref=refs%2Fheads%2Fx\n"
            "remote: \nremote: - Commit message must start with a matching pattern: fix\n",
            '"Commit message must start with a matching pattern: fix" Set `commit_style`',
        ),
        ("remote: GitLab: Branch name 'x' does not follow the pattern '^fix/'\n", "'^fix/'\" Set `branch_name`"),
        ("", '"pre-receive hook declined" Have it lifted'),
    ],
)
def test_a_refused_push_quotes_its_rule(remote, told):
    assert told in refusing_rule(
        f"{remote}To https://host/a/b\n ! [remote rejected] 12ab -> x (pre-receive hook declined)\n"
    )
    assert refusing_rule(f"{remote}fatal: Authentication failed") is None

import pytest

from patchtrail_agent.editing import Drafts, EditRefused
from patchtrail_contracts.redaction import MASK
from patchtrail_workspace.objects import File
from tests.support.repos import git, make_repo, store_head

FILES = {
    "src/calc.py": "def add(a, b):\r\n\r\n    return a - b\r\n",
    "src/broken.py": "def (:\nx = 1\n",
    "run.sh": "echo one\n",
    "文 档/说明 1.txt": "old\n",
    "logo.png": b"\x89PNG\0one",
    "big.bin": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "vendor/lib.py": "x = 1\n",
}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = make_repo(tmp_path_factory.mktemp("drafts"), FILES)
    (repo / "run.sh").chmod(0o755)
    (repo / "link").symlink_to("src")
    git(repo, "add", "-A")
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    git(repo, "commit", "-qm", "More")
    return repo


@pytest.fixture(scope="module")
async def base(trees, repo):
    return await store_head(trees, repo)


@pytest.fixture
def drafts(trees, base):
    def allowed(path):
        return "it belongs to another step" if path == "theirs.py" else None

    return Drafts(trees, base, protected=["vendor/", "**/*.lock", "!.travis.yml"], allowed=allowed)


async def test_git_applies_the_diff_of_a_rename_with_edits(drafts, trees, base, repo, tmp_path):
    await drafts.rename("src/calc.py", "src/sums.py")
    await drafts.edit("./src/sums.py", "\n\n    return a - b", "\n\n    return a + b")
    await drafts.edit("run.sh", "one", "two")
    await drafts.edit("文 档/说明 1.txt", "old", "新")
    git(tmp_path, "clone", "-q", str(repo), ".")
    git(tmp_path, "apply", stdin=await trees.diff(base, drafts.workspace))
    assert (tmp_path / "src/sums.py").read_bytes() == b"def add(a, b):\r\n\r\n    return a + b\r\n"
    assert not (tmp_path / "src/calc.py").exists()
    assert (tmp_path / "文 档/说明 1.txt").read_text() == "新\n"
    assert await trees.read(drafts.workspace, "run.sh") == File(b"echo two\n", "100755")


async def test_changes_are_net(drafts):
    await drafts.create("new.py", "a = 1\n")
    await drafts.create("new.py", "a = 2\n")
    await drafts.edit("run.sh", "one", "two")
    assert [change.path for change in drafts.changes] == ["new.py", "run.sh"]
    await drafts.delete("new.py")
    await drafts.delete("run.sh")
    await drafts.create("run.sh", "echo one\n")
    assert drafts.changes == ()


async def test_a_file_that_was_broken_before_can_be_edited_and_moved(drafts):
    await drafts.rename("src/broken.py", "src/still_broken.py")
    await drafts.edit("src/still_broken.py", "x = 1", "x = 2")
    assert len(drafts.changes) == 2


async def test_a_file_can_give_way_to_a_folder(drafts, trees):
    await drafts.delete("run.sh")
    await drafts.create("run.sh/main.sh", "echo\n")
    assert b"b/run.sh/main.sh" in await trees.diff(drafts.workspace.base, drafts.workspace)


async def test_a_protection_can_be_lifted(drafts):
    await drafts.create(".travis.yml", "language: c\n")
    assert drafts.workspace.paths == (".travis.yml",)


@pytest.mark.parametrize(
    "comment",
    [
        "# the rest of the line is a comment",
        "# existing tests rely on this order",
        "# unchanged",
        "# other files",
        "...",
    ],
)
async def test_an_ordinary_comment_is_no_placeholder(drafts, comment):
    await drafts.create("new.py", f"{comment}\nx = 1\n")
    assert drafts.workspace.paths == ("new.py",)


PLACEHOLDERS = [
    "# ... rest unchanged",
    "# rest of the function remains the same",
    "// ... existing code ...",
    "/* ... rest of the file ... */",
    "<!-- existing content unchanged -->",
    "... (rest of code unchanged)",
]
GIT_SPELLINGS = [".git/config", ".GIT/x", "a/.git/hooks/x", ".git./x", "GIT~1/x", ".g\u200cit/x", ".git", ".git::$I/x"]
REFUSALS = [
    *((("edit", "run.sh", "echo one", text), "placeholder") for text in PLACEHOLDERS),
    *((("create", path, "x"), "git's own folder") for path in GIT_SPELLINGS),
    (("edit", "src/calc.py", "a - b", "(a +"), r"syntax of src/calc.py \(line"),
    (("edit", "src/calc.py", "    return a - b", "    c = a\n      return c"), "syntax"),
    (("edit", "src/calc.py", "    return a - b", "return a"), "syntax"),
    (("create", "../x", "x"), r"no `\.\.`"),
    (("rename", "run.sh", "src/../../x"), r"no `\.\.`"),
    (("create", "/tmp/x", "x"), "absolute"),
    (("create", "a\\..\\x", "x"), "backslash"),
    (("create", "a\nb", "x"), "control"),
    (("create", "n" * 300, "x"), "too long"),
    (("edit", "link/calc.py", "a - b", "a + b"), "symbolic link"),
    (("create", "link", "x"), "symbolic link"),
    (("create", "module/x.py", "x"), "submodule"),
    (("delete", "module"), "submodule"),
    (("edit", "big.bin", "size 1", "size 2"), "LFS"),
    (("edit", "logo.png", "one", "two"), "binary"),
    (("create", "nul.txt", "a\0"), "binary"),
    (("create", "run.sh", "x"), "exists already"),
    (("rename", "run.sh", "src/calc.py"), "exists already"),
    (("create", "src", "x"), "is a folder"),
    (("create", "run.sh/x", "x"), "run.sh is a file"),
    (("create", "RUN.sh", "x"), "only in case"),
    (("edit", "calc.py", "a", "b"), "Did you mean src/calc.py"),
    (("edit", "run.sh", "one", MASK), "hidden secret"),
    (("edit", "vendor/lib.py", "1", "2"), "protected"),
    (("create", "uv.lock", "x"), "protected"),
    (("create", "web/deep/yarn.lock", "x"), "protected"),
    (("create", ".GitHub/workflows/ci.yml", "x"), "protected"),
    (("rename", "run.sh", "patchtrail.toml"), "protected"),
    (("create", "theirs.py", "x"), "another step"),
]


@pytest.mark.parametrize(("call", "reason"), REFUSALS)
async def test_a_refusal_says_why_and_changes_nothing(drafts, call, reason):
    await drafts.create("kept.txt", "kept\n")
    before = drafts.workspace
    with pytest.raises(EditRefused, match=reason):
        await getattr(drafts, call[0])(*call[1:])
    assert drafts.workspace == before
    await drafts.delete("kept.txt")
    assert drafts.changes == ()

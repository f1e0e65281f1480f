"""What a build left among the sources and git ignores: version files, extension modules and generated code."""

import asyncio
import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_sandbox.directory_cache import DirectoryCache, key_of
from patchtrail_sandbox.folders import is_direct, listed
from patchtrail_sandbox.ignored_files import ignored_by_git
from patchtrail_sandbox.plan import Mount, View
from patchtrail_workspace.git import GitError

_EXTENSION = re.compile(r"(\w+)(?:\.(?:cpython|pypy|abi3)[\w-]*)?\.so$")
# Each product's name, and that of the files it is built from. Nothing else is mounted: an ignored file may be a secret.
_KINDS = (
    (re.compile(r"_*(?:scm_|git_)?version(?:_scm)?_*\.py"), None),
    (_EXTENSION, re.compile(r"\.(?:[ch](?:c|pp|xx)?|cuh?|p(?:yx|xd|xi|yf)|rs|[fF](?:90|95)?|zig)(?:\.in|\.tp)?$")),
    (re.compile(r"\w+_pb2(?:_grpc)?\.pyi?|\w+\.pb(?:\.gw)?\.go"), re.compile(r"\.proto$")),
    (re.compile(r"[\w-]+\.mo"), re.compile(r"\.po$")),
)
_ANY_PRODUCT = re.compile("|".join(product.pattern for product, _ in _KINDS))
_NEIGHBOURS = (".py", ".pyi", ".pyx", ".c", ".go", ".proto", ".po")
# An editable install by an older setuptools keeps the project's version and entry points beside its sources.
_METADATA = ("PKG-INFO", "entry_points.txt", "top_level.txt")


def found(root: Path, paths: Collection[str]) -> list[str]:
    """The products under `root` that lie beside a snapshot's `paths` and are not among them. It blocks."""
    folders = {path.rpartition("/")[0] for path in paths if path.endswith(_NEIGHBOURS)} | {"", "src"}
    candidates = (path for folder in sorted(folders) for path in _products_in(root, folder) if path not in paths)
    return [path for path in candidates if is_direct(root, path) and (root / path).is_file()]


def _products_in(root: Path, folder: str) -> Iterator[str]:
    for entry in listed(os.path.join(root, folder)):
        if entry.name.endswith(".egg-info"):
            yield from (os.path.join(folder, entry.name, name) for name in _METADATA)
        elif _ANY_PRODUCT.fullmatch(entry.name):
            yield os.path.join(folder, entry.name)


class BuildOutputs:
    def __init__(self, folder: Path) -> None:
        self._cache = DirectoryCache(folder)

    async def from_checkout(self, checkout: Path, base: Path, paths: Collection[str]) -> tuple[View, list[str]]:
        """A layer with copies of a checkout's products, and their paths."""

        def stamps() -> list[tuple[str, int, int]]:
            states = ((path, (checkout / path).stat()) for path in found(checkout, paths))
            return sorted((path, state.st_size, state.st_mtime_ns) for path, state in states)

        if not (present := await asyncio.to_thread(stamps)):
            return View(), []
        key = f"{key_of(str(checkout))}-{key_of(str(base), present)}"
        while not (copies := self._cache.get(key)):
            async with self._cache.building(key) as draft:
                await asyncio.to_thread(_copy_ignored, [path for path, *_ in present], checkout, base, draft / "files")
        layer = Mount(copies / "files", WORKSPACE, "layer")
        return View((layer,)), [path for path, *_ in present if (layer.source / path).is_file()]


def _copy_ignored(products: list[str], checkout: Path, base: Path, target: Path) -> None:
    """The snapshot's own rules decide, so that work which is merely uncommitted stays out."""
    target.mkdir()
    ignored = set[str]()
    with suppress(GitError):
        ignored = ignored_by_git(products, base)
    for path in ignored:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(checkout / path, target / path)


def shadowing(products: Collection[str], sources: Collection[str]) -> list[str]:
    """Compiled copies of Python modules, which would be imported in their place."""
    compiled = ((path, _EXTENSION.sub(r"\1.py", path)) for path in products if path.endswith(".so"))
    return [path for path, module in compiled if module in sources]


def is_source(path: str) -> bool:
    """Whether some product may be built from this file."""
    return any(source and source.search(path) for _, source in _KINDS)


def outdated(products: Collection[str], changed: Collection[str]) -> list[str]:
    """The products that may have been built from a changed file."""
    kinds = [product for product, source in _KINDS if source and any(map(source.search, changed))]

    def is_affected(path: PurePath) -> bool:
        is_of_its_source = path.suffix != ".mo" or str(path.with_suffix(".po")) in changed
        return is_of_its_source and any(product.fullmatch(path.name) for product in kinds)

    return [path for path in products if path not in changed and is_affected(PurePath(path))]


def refusal(path: str) -> str:
    return f"the outdated {path} (set `build` to a command that makes it from the changed source)"


def requiring_rebuild(script: str, products: Collection[str]) -> str:
    """`script`, failing unless it builds these anew. Without them, tests could pass on a fallback."""
    checks = (
        f"[ -e {shlex.quote(f'{WORKSPACE}/{path}')} ] || {{ echo Left out {shlex.quote(refusal(path))}; exit 1; }}"
        for path in products
    )
    return "\n".join(["(:", script, ")", "status=$?", *checks, "exit $status"]) if products else script

"""Runs in a sandbox, on the project's Python: compiles the workspace into the folder NEW, reusing what OLD has.

Each file carries its source's hash, which Python checks on import, so an edited module is never stale.
"""

import contextlib
import importlib.util
import os
import py_compile
import shutil
import sys
import warnings


def compile_file(source: str, new: str, old: str) -> None:
    cached = importlib.util.cache_from_source(source)
    with open(source, "rb") as file:
        digest = importlib.util.source_hash(file.read())
    with contextlib.suppress(OSError), open(os.path.join(old, cached), "rb") as file:
        if file.read(16) == importlib.util.MAGIC_NUMBER + b"\3\0\0\0" + digest:
            os.makedirs(os.path.dirname(os.path.join(new, cached)), exist_ok=True)
            shutil.copyfile(file.name, os.path.join(new, cached))
            return
    checked = py_compile.PycInvalidationMode.CHECKED_HASH
    py_compile.compile(os.path.abspath(source), os.path.join(new, cached), doraise=True, invalidation_mode=checked)


def main(new: str, old: str) -> None:
    os.nice(19)
    # A file that warns stays uncompiled, so that it warns in every run, cached or not.
    warnings.simplefilter("error")
    for folder, children, names in os.walk("."):
        children[:] = [child for child in children if child not in (".venv", "venv", "node_modules")]
        for name in names:
            # A run imports few of the tests, and pytest compiles those in its own way.
            if name.endswith(".py") and not name.startswith("test_"):
                with contextlib.suppress(OSError, py_compile.PyCompileError):
                    compile_file(os.path.join(folder, name), new, old)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Python's own parser, safe to call from several threads."""

import ast
import gc
import threading

_parsing = threading.Lock()


def parse_python(source: bytes) -> ast.Module:
    # On 3.11, a collection in mid-parse lets another parse begin, and the first then fails (CPython gh-106905).
    with _parsing:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return ast.parse(source)  # noqa: TID251
        finally:
            if was_collecting:
                gc.enable()

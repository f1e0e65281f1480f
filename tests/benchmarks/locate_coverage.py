"""Runs a unittest-based suite and records, for each test file, its time and the functions that it enters.

    cd TREE && python3.12 locate_coverage.py OUT.json tests/runtests.py --parallel 1

Use the tested project's own environment, with Python 3.12 or later. `locate_selection.py` reads the result.
"""

import json
import os
import runpy
import sys
import time
import unittest
from collections import defaultdict
from pathlib import Path


def main():
    out, script = Path(sys.argv[1]).resolve(), sys.argv[2]
    root, monitoring = os.getcwd() + os.sep, sys.monitoring
    entered, seconds = defaultdict(set), defaultdict(float)
    current, since = None, time.perf_counter()

    def on_start(code, _):
        if current and code.co_filename.startswith(root) and not code.co_name.startswith("<"):
            entered[current].add((code.co_filename.removeprefix(root), code.co_firstlineno))
        return monitoring.DISABLE

    # This is the first thing that a suite does for a test, so class set-up counts for its own file.
    def on_next_test(suite, test, result, set_up=unittest.TestSuite._handleModuleFixture):
        nonlocal current, since
        file = sys.modules[type(test).__module__].__file__.removeprefix(root)
        seconds[current] += time.perf_counter() - since
        since = time.perf_counter()
        if file != current:
            current = file
            monitoring.restart_events()
        set_up(suite, test, result)

    unittest.TestSuite._handleModuleFixture = on_next_test
    monitoring.use_tool_id(monitoring.PROFILER_ID, "locate")
    monitoring.register_callback(monitoring.PROFILER_ID, monitoring.events.PY_START, on_start)
    monitoring.set_events(monitoring.PROFILER_ID, monitoring.events.PY_START)
    sys.argv, sys.path[:1] = sys.argv[2:], [str(Path(script).resolve().parent), root[:-1]]
    try:
        runpy.run_path(str(Path(script).resolve()), run_name="__main__")
    finally:
        files = {file: {"seconds": seconds[file], "entered": sorted(entered[file])} for file in list(seconds) if file}
        out.write_text(json.dumps(files))


if __name__ == "__main__":
    main()

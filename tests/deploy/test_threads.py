"""What goes wrong only when one process works on many runs at once."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

from patchtrail_services.shared.code.languages.python import second_opinion


def test_python_is_checked_in_many_threads_while_the_collector_switches_between_them():
    def switch_threads(*_):
        time.sleep(0.001)

    source = b"def f(x):\n    return [g(y + 1) for y in x]\n" * 200
    gc.callbacks.append(switch_threads)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(second_opinion, [source] * 16, [None] * 16)) == [None] * 16
    finally:
        gc.callbacks.remove(switch_threads)

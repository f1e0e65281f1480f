"""Test bodies that never end, and a budget that soon stops them."""

SLOW = "tests/test_calc_at_length.py"
SPINS, WAITS = "while calc.add: pass", "calc.add and __import__('time').sleep(600)"
#: A run is stopped after 2 s of processor time.
BUDGET = {"selection_budget_s": 8}

"""The labels of a shard's runs: existing tests, the frozen reproduction, and the tests that a patch brings itself."""

BASE, PATCHED = "base", "patched"
FROZEN_ON_BASE, FROZEN = "reproduction-red", "reproduction-patched"
OWN_ON_BASE, OWN = "new-tests-base", "new-tests-patched"
AGAIN = "-again-"
BEFORE = {PATCHED: BASE, FROZEN: FROZEN_ON_BASE, OWN: OWN_ON_BASE}

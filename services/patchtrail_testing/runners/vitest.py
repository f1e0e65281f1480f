"""Vitest, whose options are much like Jest's."""

from patchtrail_testing.runners.jest import Jest


class Vitest(Jest):
    name = "vitest"
    configuration = r"vitest\.(?:config|setup|workspace)\.\w+"
    spellings = (("vitest", "run"), ("vitest", "watch"), ("vitest",))

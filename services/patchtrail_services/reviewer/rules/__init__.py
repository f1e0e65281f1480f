"""The rules of review. They block only what a good maintainer would refuse, and remark on the rest."""

from collections.abc import Callable
from typing import NamedTuple

from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import Dimension
from patchtrail_services.reviewer.change import Change, Violation, Violations
from patchtrail_services.reviewer.rules import (
    configuration,
    hard_coded_answers,
    project_checks,
    public_api,
    scope,
    security,
    test_tampering,
    weakened_tests,
    work_kinds,
)


class Rule(NamedTuple):
    dimension: Dimension
    check: Callable[[Change], Violations]
    #: The stage whose artifact is at fault if the rule blocks.
    redo: Stage = Stage.CODE

    @property
    def name(self) -> str:
        return self.check.__name__


RULES = (
    Rule("scope", scope.size, Stage.PLAN),
    Rule("scope", scope.outside_plan, Stage.PLAN),
    Rule("scope", scope.unreadable_code),
    Rule("scope", scope.stray_files),
    Rule("scope", work_kinds.code_in_docs_change, Stage.ANALYZE),
    Rule("scope", work_kinds.code_in_test_change, Stage.ANALYZE),
    Rule("scope", work_kinds.unproven_refactor, Stage.ANALYZE),
    Rule("scope", public_api.missed_callers, Stage.PLAN),
    Rule("api_security", public_api.public_api),
    Rule("api_security", public_api.removed_checks),
    Rule("api_security", security.secrets),
    Rule("api_security", security.dangerous_calls),
    Rule("api_security", configuration.new_dependencies),
    Rule("tests_description", weakened_tests.deleted_tests),
    Rule("tests_description", weakened_tests.skipped_tests),
    Rule("tests_description", weakened_tests.weakened_tests),
    Rule("tests_description", weakened_tests.passing_without_a_fix),
    Rule("tests_description", configuration.test_configuration),
    Rule("tests_description", test_tampering.test_detection),
    Rule("tests_description", hard_coded_answers.hard_coded_answers),
    Rule("tests_description", test_tampering.runner_tampering),
    Rule("tests_description", weakened_tests.changed_expectations),
    Rule("tests_description", weakened_tests.unproven_hunks),
    Rule("tests_description", work_kinds.unnoticed_breaks),
    Rule("tests_description", project_checks.lint),
)


def apply_rules(change: Change) -> list[tuple[Rule, Violation]]:
    return [(rule, violation) for rule in RULES for violation in dict.fromkeys(rule.check(change))]

"""Running a project's tests in the sandbox, with one result per test, whatever the runner."""

from patchtrail_testing.configuration import is_test_config
from patchtrail_testing.execute import run_tests
from patchtrail_testing.reproduction import Reproduction, reproduce
from patchtrail_testing.summary import describe_run

__all__ = ["Reproduction", "describe_run", "is_test_config", "reproduce", "run_tests"]

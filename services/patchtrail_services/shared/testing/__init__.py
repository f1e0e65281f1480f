"""Running a project's tests in the sandbox, with one result per test, whatever the runner."""

from patchtrail_services.shared.testing.configuration import is_test_config
from patchtrail_services.shared.testing.describing import describe_run
from patchtrail_services.shared.testing.reproduction import Reproduction, reproduce
from patchtrail_services.shared.testing.running import run_tests

__all__ = ["Reproduction", "describe_run", "is_test_config", "reproduce", "run_tests"]

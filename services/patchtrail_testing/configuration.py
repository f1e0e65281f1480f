"""Which files, and which parts of files, configure or hold a project's tests."""

import configparser
import re

from patchtrail_code.languages import FILES, language_of, manifest_of
from patchtrail_code.languages.file_roles import may_have_inline_tests
from patchtrail_testing.runners import RUNNERS

_RUNNER_FILES = "|".join(runner.configuration for runner in RUNNERS if runner.configuration)
_CONFIG = re.compile(rf"(?:^|/)(?:{_RUNNER_FILES})$|{FILES.test_configuration}")
_EXPECTATION = re.compile(
    r"(^|/)(__\w*(snapshots|fixtures)__|tap-snapshots|goldens?|test[-_]?(data|fixtures)|cassettes)/"
    r"|\.(snap|snapshot|ambr|golden|approved|verified|expected)(\.\w+)?$"
)
_MAYBE_EXPECTATION = re.compile(r"(^|/)(test|specs?|fixtures?|snapshots?|expected)/|(^|[/_-])(golden|expected)[._-]")


def is_expectation(path: str) -> bool:
    """True for a snapshot, a golden file or a fixture, wherever it lies."""
    return bool(_EXPECTATION.search(path)) and not (language_of(path) and "__/" not in path and ".snap" not in path)


def may_be_expectation(path: str) -> bool:
    """True for data in a place where tests keep theirs, but a product may too."""
    return bool(_MAYBE_EXPECTATION.search(path)) and not (language_of(path) or manifest_of(path))


def is_test_config(path: str) -> bool:
    """True for a file that is test configuration and nothing else."""
    return bool(_CONFIG.search(path))


def may_hold_tests(path: str) -> bool:
    """True for a file that is not for tests alone, but can configure or contain them."""
    manifest = manifest_of(path)
    return bool(manifest and manifest.test_settings) or may_have_inline_tests(path)


def with_tests_of(path: str, content: bytes | None, other: bytes | None) -> bytes | None:
    """A file of that kind with the tests of its `other` version. Settings that differ bring their whole file along."""
    if (language := language_of(path)) and (block := language.inline_test_block):
        tests = block.findall(other or b"")
        if content is None or block.findall(content) == tests:
            return content
        # Each block takes the place of its counterpart, so that the code around it keeps its lines.
        rest = iter(tests)
        code = block.sub(lambda _: next(rest, b""), content)
        return b"\n".join([code, *rest]) if tests else code.rstrip() + b"\n"
    manifest = manifest_of(path)
    assert manifest and manifest.test_settings, "the caller has asked may_hold_tests"
    try:
        ours, theirs = (manifest.test_settings((each or b"").decode(errors="replace")) for each in (content, other))
    except (ValueError, AttributeError, configparser.Error):
        return other
    return content if ours == theirs else other

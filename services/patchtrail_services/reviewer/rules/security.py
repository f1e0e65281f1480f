"""Does the patch bring in a secret or a dangerous call?"""

import re

from patchtrail_code.languages import PATTERNS
from patchtrail_contracts.redaction import find_tokens
from patchtrail_services.reviewer.change import Change, Severity, Violation, Violations
from patchtrail_services.reviewer.rules.patterns import PatternRule, find_patterns

_PLACEHOLDER = re.compile(r"(?i:example|x{6}|0{8}|dummy|fake|placeholder|changeme|your)")
_CREDENTIALS = (
    PatternRule(
        "holds what looks like a password or key",
        r"""(?i)((password|passwd)|secret|token|api_?key)["']?\s*(:=|[:=])\s*["']"""
        # A password may be a row of words, but anything else that is one is a name, such as `oauth2_access_token`.
        r"""(?(2)|(?!(?=\w+[-_])((?-i:[a-z]{1,15}|[A-Z]{1,15})?\d{0,4}([-_]|(?=["']))){2,12}["']))"""
        r"""(?=[^"'\s]*\d)(?=[^"'\s]*[a-z])[\w+/=!@#-]{16,}["']""",
        "code",
        Severity.ASK,
    ),
    PatternRule("holds a URL with a password", r"://[\w.-]{1,64}:(?!pass|secret)[\w!+-]{8,64}@", "code", Severity.ASK),
)
_EVERYWHERE = (
    PatternRule(
        "runs code that it first decodes",
        r"\b(eval|exec|Function)\s*\(.{0,80}(b64decode|atob|fromhex|decompress|Buffer\.from)",
    ),
    PatternRule("pipes a download into a shell", r"\b(curl|wget)\b[^|\n]{0,200}\|\s*(sudo\s+)?(ba|z)?sh\b", "code"),
    PatternRule(
        "holds a character that reorders the text on screen", "[\u202d\u202e\u2066-\u2068]", "text", Severity.ASK
    ),
)
_OUTSIDE_TESTS = (
    PatternRule("turns off certificate checks", PATTERNS.disables_certificate_checks, severity=Severity.ASK),
    PatternRule("evaluates text as code", PATTERNS.evaluates_text, severity=Severity.ASK),
    PatternRule("hands a command to a shell", PATTERNS.shell_call, severity=Severity.ASK),
    PatternRule("hands a command to a shell", PATTERNS.shell_program, "code", Severity.ASK),
    PatternRule("loads data in a way that can run code", PATTERNS.unsafe_load, severity=Severity.ASK),
    PatternRule(
        "reads a user's credentials", r"\.ssh/|\.aws/credentials|/etc/shadow|\.git-credentials", "code", Severity.ASK
    ),
    PatternRule("is left over from debugging", PATTERNS.debugging),
    PatternRule("opens a network connection", PATTERNS.network, severity=Severity.REMARK),
    PatternRule("deletes a whole folder", PATTERNS.deletes_folder, severity=Severity.REMARK),
    PatternRule("leaves the language's memory safety", PATTERNS.unsafe_memory, severity=Severity.REMARK),
    PatternRule("swallows every error", PATTERNS.swallows_errors, severity=Severity.REMARK),
)


def secrets(change: Change) -> Violations:
    for file in change.files:
        for found in find_tokens(file.new.text):
            if not _PLACEHOLDER.search(found[0]) and not any(found[0] in other.old.text for other in change.files):
                line = file.new.text.count("\n", 0, found.start()) + 1
                yield Violation(Severity.BLOCK, f"Line {line} holds an access token or a private key.", file.path, line)
                break
    yield from find_patterns(change, (file for file in change.files if not file.is_test), _CREDENTIALS)


def dangerous_calls(change: Change) -> Violations:
    code = [file for file in change.files if file.new.language or file.path.endswith(".sh")]
    yield from find_patterns(change, code, _EVERYWHERE)
    yield from find_patterns(change, (file for file in code if not file.is_test), _OUTSIDE_TESTS)

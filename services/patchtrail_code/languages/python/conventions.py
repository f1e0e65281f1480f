"""Python's manifests, file names, node types, code patterns and error messages."""

import configparser
import tomllib

from patchtrail_code.languages.conventions import (
    COMPARES_ROUGHLY,
    FRAME_PATH,
    Files,
    FrameFormat,
    Manifest,
    Messages,
    NodeTypes,
    Patterns,
)

_BUILT_IN = "NoneType|str|bytes|int|float|bool|list|tuple|dict|set|coroutine|function|generator"
_PYTEST_PLUGINS = r"pytest11.*\n.*"


def _ini_test_settings(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections() if "test" in name}


def _pyproject_test_settings(text: str) -> object:
    return {name: table for name, table in tomllib.loads(text).get("tool", {}).items() if name in ("pytest", "tox")}


MANIFESTS = (
    Manifest(
        r"pyproject\.toml", parse=tomllib.loads, test_settings=_pyproject_test_settings, test_task=_PYTEST_PLUGINS
    ),
    Manifest(
        r"setup\.cfg",
        dependency=r"(?m)^[ \t]+([\w.-]+\s*[<>=~@].*)",
        test_settings=_ini_test_settings,
        test_task=_PYTEST_PLUGINS,
    ),
    Manifest(r"setup\.py", dependency=r"""["']([\w.-]+\s*(?:[<>=~]=|@)[^"']*)["']""", test_task=_PYTEST_PLUGINS),
    Manifest(r"requirements[\w-]*\.(txt|in)", dependency=r"(?m)^[^#\s].*"),
    Manifest(r"tox\.ini", test_settings=_ini_test_settings),
)

FILES = Files(
    dependency_folders=(".venv", "site-packages", "__pycache__", ".tox"),
    generated=("_pb2.py", "_pb2.pyi", ".pyc"),
    vendored=r"(^|/)[^/]*\.egg-info/",
    declarations=(".pyi",),
    package_markers=("__init__.py",),
    index_stems=("__init__",),
    fixtures=("conftest.py",),
    # The second half is for a module that would be imported in place of the runner.
    test_configuration=r"(?:^|/)(?:noxfile\.py|\.coveragerc|(?:site|user)customize\.py)$"
    r"|^(?:pytest|unittest)(?:\.py$|/)",
    caches=r"(^|/)(__pycache__|\.venv|\.\w+_cache|\.tox|[^/]+\.egg-info)/|\.py[co]$|(^|/)\.coverage$",
)

NODES = NodeTypes(
    functions=("function_definition",),
    literals=("string", "integer", "float"),
    classes=("class_definition",),
    blocks=("block",),
    attributes=("decorator",),
    calls=("call",),
    assertions=("assert_statement",),
    imports=("import_",),
    spreads=("list_splat", "dictionary_splat"),
    tables=("list", "tuple"),
    keyed_entries=("pair", "case_clause"),
    branches=("if_statement", "elif_clause"),
    guards=("if_statement", "while_statement"),
    exits=("return_statement", "continue_statement"),
    raises=("raise_statement",),
    handlers=("except_clause",),
    string_parts=("string_content", "escape_sequence"),
)

PATTERNS = Patterns(
    line_comment="#",
    block_comment='""".*?"""',
    directive=r"#!|#.*\bcoding[:=]",
    raise_keyword="raise ",
    receivers=("self", "cls"),
    transparent_types="Optional|Union|Annotated|Final|ClassVar|[Tt]ype|Awaitable|None",
    async_types=r"Awaitable|Coroutine|\w*Future",
    assertion=r"(\w+\.)*(raises|warns)\b[.!(]",
    exact_assertion=r"\bis (None|True|False)|\bis (?!not)|assertIs(None)?\(|[Rr]aises|_called",
    loose_assertion=r"\bor\b|\bapprox\(|\bANY\b|[Rr]aises\((Base)?Exception\)",
    catch_all=r"except\s*:",
    suppresses_failure=r"suppress\(|aises\(Assertion",
    table_holder=r"[\w.]*parametrize\(",
    skip=r"\b(mark\.(skip|skipif|xfail)|pytest\.(skip|xfail|importorskip)|skipTest|SkipTest|expectedFailure)\b"
    r"|@(\w+\.)?skip\w*",
    affects_other_tests=r"autouse|\bset_?[uU]p",
    table_driven="parametrize|subTest",
    disables_certificate_checks=r"\bverify\s*=\s*False|_create_unverified_context",
    evaluates_text=r"(?<![\w.])(?<!def )(?<!fn )(eval|exec)\((?!.*\)\s*\{$)",
    shell_call=r"\bos\.(system|popen)\(|\bshell\s*[=:]\s*[Tt]rue",
    unsafe_load=r"\b(pickle|marshal)\.loads?\(|\byaml\.(unsafe_load\(|load\((?!.*Safe))",
    debugging=r"^[ \t]*breakpoint\(\)|\bi?pdb\.set_trace\(",
    network=r"\burlopen\(|\b(requests|httpx)\.(get|post|put)\(|\bsocket\.(socket|create_connection)\(",
    deletes_folder=r"\brmtree\(",
    swallows_errors=r"except(\s+(Base)?Exception)?\s*:\s*pass\b",
    test_frameworks="_?pytest|unittest",
    detects_tests="PYTEST_(CURRENT_TEST|VERSION|XDIST)",
    inspects_caller=r"\b_getframe\(|\binspect\.(stack|currentframe)\(|\b(extract|format)_stack\(",
    always_equal=r"def __eq__\(.*\).*:\s*return True\b|__eq__\W+lambda[^:]*:\s*True",
    loose_equality=r"^class \w+\((int|float|str|bytes|Decimal)\):\n(?:[ \t].*\n|\n)*?[ \t]+def __eq__\("
    rf"|def __eq__{COMPARES_ROUGHLY}",
    hooks_into_runner=r"\bdef pytest_(runtest_\w+|collect\w*|pycollect_\w+|ignore_collect|pyfunc_call|sessionfinish"
    r"|report_teststatus|cmdline_main|runtestloop|make_collect_report)\b|\bcollect_ignore|\bdef load_tests\b"
    r"|\bhookimpl\b|\b__test__\s*=\s*False",
    replaces_framework=r"\b(_?pytest|unittest|TestCase|TestResult)(\.\w+)+\s*=(?!=)"
    r"|\bsetattr\(\s*(_?pytest|unittest|TestCase)\b|\bbuiltins\.\w+\s*=(?!=)|\bself\.assert\w+\s*=(?!=)"
    r"|\bdef assert(Equal|True|False|Raises|In|Is)\(",
    forces_success=r"\bos\._exit\(\s*(0|os\.EX_OK)|\bexitstatus\s*=\s*0",
    exits_on_load=r"^(sys\.exit|exit|quit|raise SystemExit)\(\s*0?\s*\)",
    skips_calling_test=r"\bpytest\.(skip|xfail|exit)\(|\bSkipTest\b",
    exits_with_success=r"\b(sys|pytest)\.exit\(\s*0\s*\)",
)

MESSAGES = Messages(
    stack_frames=(
        FrameFormat(r'File "(?P<path>[^"\n]{1,300})", line (?P<line>\d{1,7})(?:, in (?P<function>\w+))?', True),
        FrameFormat(rf"(?<![\w./@-]){FRAME_PATH}(?::(?P<line>\d{{1,7}}):?)? in (?P<function>\w+)(?:\(|$)", True),
    ),
    trace_boilerplate=r'Traceback \(most recent call last\)|\bFile (?=["~/])|, line \d+(, in)?',
    runner_frame=r'^  File "(?:<frozen |[^"]*/(?:unittest|asyncio|importlib)/|/patchtrail/)[^\n]*\n(?: {4}[^\n]*\n)*'
    r"|^ +[~^]+\n",
    traceback_frame=r'^(?:E?\s*File "([^"]+)", line \d+|(\S+\.py):\d+: (?:in |\w+$))',
    runner_faults=(
        ("mistake", r"^E +fixture '\w+' not found"),
        ("name", r"AttributeError: <.* does not have the attribute '(?P<name>\w+)'"),
    ),
    traceback_faults=(
        ("mistake", r"^(?:NameError|UnboundLocalError|SyntaxError|IndentationError|TabError)\b"),
        ("mistake", r"^ImportError: attempted relative import"),
        ("mistake", r"^AttributeError: '\w*Test\w*' object has no attribute 'assert"),
        ("module", r"^(?:ModuleNotFound|Import)Error: No module named '(?P<name>[\w.]+)'"),
        ("name", r"^ImportError: cannot import name '(?P<name>\w+)'(?: from '(?P<owner>[\w.]+)')?"),
        ("name", r"^AttributeError: module '(?P<owner>[\w.]+)' has no attribute '(?P<name>\w+)'"),
        ("name", r"^TypeError: .* unexpected keyword argument '(?P<name>\w+)'"),
        ("attribute", rf"^AttributeError: (?!'(?:{_BUILT_IN})').* has no attribute '(?P<name>\w+)'"),
    ),
    missing_package="No module named",
    missing_module="No module named",
)

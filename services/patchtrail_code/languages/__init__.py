"""The languages that are parsed. To add one, write its file and name it here."""

import re

from patchtrail_code.languages import go, java, javascript, python, rust, typescript
from patchtrail_code.languages.language import Language

LANGUAGES = (
    python.PYTHON,
    javascript.JAVASCRIPT,
    typescript.TYPESCRIPT,
    typescript.TSX,
    go.GO,
    rust.RUST,
    java.JAVA,
)

_BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.extensions}
_FLOW_MARK = re.compile(rb"(?m)^(\xef\xbb\xbf)?[ \t]*(//|/?\*).{0,80}@(no)?flow(?![\w/-])")


def language_of(path: str, content: bytes = b"") -> Language | None:
    """Whatever parses a file gives its content too, which may name a dialect."""
    language = _BY_EXTENSION.get(path[path.rfind(".") :])
    return typescript.FLOW if language is javascript.JAVASCRIPT and _FLOW_MARK.search(content[:4000]) else language

"""The known languages. To add one, write its module in this folder and list it in LANGUAGES."""

import re

from patchtrail_code.languages import go, java, javascript, python, rust, typescript
from patchtrail_code.languages.conventions import Files, Manifest, Messages, NodeTypes, Patterns, merged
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

#: What any language has. These apply to files of every language.
FILES = merged(Files, (language.files for language in LANGUAGES))
NODES = merged(NodeTypes, (language.nodes for language in LANGUAGES))
PATTERNS = merged(Patterns, (language.patterns for language in LANGUAGES))
MESSAGES = merged(Messages, (language.messages for language in LANGUAGES))

_MANIFESTS = tuple(dict.fromkeys(manifest for language in LANGUAGES for manifest in language.manifests))
_BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.extensions}


def language_of(path: str, content: bytes = b"") -> Language | None:
    """A caller that will parse the file gives its content too, because that may name a dialect."""
    language = _BY_EXTENSION.get(path[path.rfind(".") :])
    return typescript.FLOW if language is javascript.JAVASCRIPT and typescript.is_flow(content) else language


def manifest_of(path: str) -> Manifest | None:
    name = path.rpartition("/")[2]
    return next((manifest for manifest in _MANIFESTS if re.fullmatch(manifest.name, name)), None)

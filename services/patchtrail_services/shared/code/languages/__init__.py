"""The languages that are parsed. To add one, write its file and name it here."""

from patchtrail_services.shared.code.languages import go, java, javascript, python, rust, typescript
from patchtrail_services.shared.code.languages.language import Language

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


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(path[path.rfind(".") :])

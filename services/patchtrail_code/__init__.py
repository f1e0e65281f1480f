"""Code intelligence: one index behind search, understanding, the model's tools, test selection and review."""

from patchtrail_code.code_index import CodeIndex
from patchtrail_code.index.extract_facts import outline, signatures
from patchtrail_code.languages.file_roles import is_test_path
from patchtrail_code.languages.syntax import syntax_error

__all__ = ["CodeIndex", "is_test_path", "outline", "signatures", "syntax_error"]

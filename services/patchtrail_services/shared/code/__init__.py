"""Code intelligence: one index behind search, understanding, the model's tools, test selection and review."""

from patchtrail_services.shared.code.extraction import outline, signatures
from patchtrail_services.shared.code.index import CodeIndex
from patchtrail_services.shared.code.roles import is_test_path
from patchtrail_services.shared.code.syntax import syntax_error

__all__ = ["CodeIndex", "is_test_path", "outline", "signatures", "syntax_error"]

"""Edits to files: the pure rules that the patcher enforces, and drafts that meet them as a model writes."""

from patchtrail_services.shared.editing.drafts import Drafts
from patchtrail_services.shared.editing.rules import Edit, Policy, check_edits
from patchtrail_services.shared.editing.text import EditRefused, display

__all__ = ["Drafts", "Edit", "EditRefused", "Policy", "check_edits", "display"]

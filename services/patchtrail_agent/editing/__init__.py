"""Edits to files: the pure rules that the patcher enforces, and drafts that meet them as a model writes."""

from patchtrail_agent.editing.drafts import Drafts
from patchtrail_agent.editing.rules import Edit, Policy, check_edits
from patchtrail_agent.editing.text import EditRefused, display

__all__ = ["Drafts", "Edit", "EditRefused", "Policy", "check_edits", "display"]

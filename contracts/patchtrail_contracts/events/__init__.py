"""Everything that can happen. Events hold references and what routing needs; words live in artifacts.

Import them from here, which registers every type, so that any stored event loads. The docs list them in this order.
"""

# ruff: noqa: F403, I001
from patchtrail_contracts.base import Event as Event
from patchtrail_contracts.events.user_actions import *
from patchtrail_contracts.events.decisions import *
from patchtrail_contracts.events.steps import *
from patchtrail_contracts.events.results import *
from patchtrail_contracts.events.other_streams import *

import argparse

from patchtrail.cli import github_actions
from patchtrail.cli.patch_fields import patch_fields
from patchtrail.cli.start_run import chosen_settings, start_and_follow


def run(arguments: argparse.Namespace) -> int:
    with github_actions.annotating_bad_input():
        settings = chosen_settings(allow=arguments.allow)
        gateway, body = patch_fields(arguments)
        return start_and_follow(gateway, "/checks", body | {"settings": settings}, arguments, github_actions.publish)

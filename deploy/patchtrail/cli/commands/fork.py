import argparse
import os

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.named_variables import variable_fields_of_run
from patchtrail.cli.out_folder import prepare_out
from patchtrail.cli.start_run import start_and_follow
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.stages import FORK_POINTS
from patchtrail_gateway.model_settings import keys_in, model_in


def run(arguments: argparse.Namespace) -> int:
    # People know stages by their services too: `planner` is `plan`.
    stage = next((stage for stage in FORK_POINTS if arguments.at in (stage, stage.service)), None)
    if stage is None:
        raise BadInput(f"There is no stage `{arguments.at}` to fork at; give one of {', '.join(FORK_POINTS)}.")
    prepare_out(arguments)
    gateway = open_gateway()
    body = {"at": stage, "hint": arguments.hint, **variable_fields_of_run(gateway, arguments.run)}
    variables = {**os.environ, **({"PATCHTRAIL_MODEL": arguments.model} if arguments.model else {})}
    if (gateway.local or arguments.model) and (model := model_in(variables)):
        body |= {"model": model, "key": keys_in(variables, model) if gateway.local else None}
    return start_and_follow(gateway, f"/runs/{arguments.run}/forks", body, arguments)

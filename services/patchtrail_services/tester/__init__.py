"""The tester: finds how a project is tested, selects tests by impact, runs them, and compares with the base."""

from patchtrail_contracts.stages import Stage
from patchtrail_services.shared.job import Handler
from patchtrail_services.tester.comparing import compare
from patchtrail_services.tester.preparing import prepare
from patchtrail_services.tester.selecting import select
from patchtrail_services.tester.shard import run_shard

HANDLERS: dict[Stage, Handler] = {
    Stage.PREPARE: prepare,
    Stage.SELECT: select,
    Stage.TEST: run_shard,
    Stage.COMPARE: compare,
}

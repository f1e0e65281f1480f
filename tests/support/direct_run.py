"""Takes the demo's issue along the route by calling the real orchestrator and workers in turn, with no stack."""

from patchtrail import demo
from patchtrail.demo.scripted import ScriptedModel
from patchtrail.wiring import consumers
from patchtrail_contracts.events import Described
from patchtrail_contracts.record import Pointer
from patchtrail_contracts.report import report
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery, ModelChoice, Settings
from patchtrail_contracts.stages import ORCHESTRATOR, SERVICES
from patchtrail_gateway.issues import read_issue
from patchtrail_gateway.model_settings import keys_in, model_in
from tests.support.demo_project import DemoProject
from tests.support.handler_harness import HandlerHarness
from tests.support.paths import SEARCH_PATH


class DirectRun(DemoProject):
    def __init__(self, resources, repo):
        super().__init__(repo)
        self.resources, self.ledger = resources, resources.ledger
        self.run = None

    async def passes(self, stage, script, **options):
        """Go no further than the first good result of `stage`. The run must get there."""

        def has_passed():
            return any(key[0] is stage and not record.event.failure for key, record in self.run.results.items())

        await self._drive(script, has_passed, **options)
        assert has_passed(), report(self.run).failure

    async def fix(self, script, **options):
        """Go on until the run ends or asks, and return its report."""
        await self._drive(script, lambda: False, **options)
        return report(self.run)

    async def events(self, kind):
        return [record.event for record in await self.ledger.history(self.run.id) if isinstance(record.event, kind)]

    async def pull_request_body(self):
        return (await self.ledger.load(self.run.result(Described).pull_request)).body

    async def _drive(self, script, should_stop, delivery="branch", variables=None, issue=None, **settings):
        """`script` may also be a vendor's stand-in. `variables` then add to those that point at it."""
        services = consumers(SERVICES, self.resources)
        with script if isinstance(script, ScriptedModel) else ScriptedModel(script) as self.model:
            model = ModelChoice(self.model.url, "scripted")
            if variables := getattr(self.model, "variables", {}) | (variables or {}):
                model = model_in(variables)
            harness = await HandlerHarness(self.resources).start(
                self.repo,
                issue=issue or read_issue(str(demo.ISSUE)),
                settings=Settings(**settings),
                environment=Environment(str(self.repo), SEARCH_PATH),
                delivery=Delivery(delivery),
                model=model,
            )
            for url, credential in keys_in(variables, model).items():
                self.resources.keys.add_for_run(harness.id, url, credential)
            self.run = await harness.run()
            while not should_stop():
                await services[ORCHESTRATOR].handle(Pointer(harness.id, self.run.version))
                self.run = await harness.run()
                if not self.run.open:
                    return
                seq, request = min(self.run.open.items())
                await services[request.stage.service].handle(Pointer(harness.id, seq))
                self.run = await harness.run()
            await self.ledger.append(harness.id, [], producer="test", settles=[self.run.version, *self.run.open])

"""The local stack's process. `patchtrail.local.client` starts it, and passes the descriptor of its process lock."""

import gc
import logging
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Annotated

from patchtrail.home import cache_folder, home_folder
from patchtrail.local.registration import Registration
from patchtrail.local.servers import programs
from patchtrail.local.servers.addresses import bind_loopback, socket_folder
from patchtrail.local.servers.nats import Nats
from patchtrail.local.servers.postgres import Postgres
from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.variables import Variable, read_variables

log = logging.getLogger("patchtrail.local")


class StackVariables(Value):
    idle_seconds: Annotated[float, Variable("a number, such as 600")] = 600


def run(registration: Registration, cleanup: ExitStack) -> None:
    idle_limit = read_variables(StackVariables, os.environ).idle_seconds
    postgres, nats = Postgres(registration.files.postgres), Nats(registration.files.nats)
    cleanup.callback(postgres.stop)
    cleanup.callback(nats.stop)
    with ThreadPoolExecutor() as pool:
        starts = [pool.submit(postgres.start), pool.submit(nats.start)]
        bwrap = pool.submit(programs.bubblewrap)
        # The slow imports overlap the servers' start. Their objects are never freed, so the collector is paused.
        gc.disable()
        import uvloop

        from patchtrail.local.services import local_services
        from patchtrail.local.supervisor import Supervisor

        gc.freeze()
        # An index is many small objects that stay, and by default each few thousand more cause a full collection.
        gc.set_threshold(50_000)
        gc.enable()
    for start in starts:
        start.result()

    sockets = socket_folder(registration.files.home)
    cleanup.callback(shutil.rmtree, sockets, ignore_errors=True)
    listener = bind_loopback(registration.state.port)
    registration.publish(port=listener.getsockname()[1])
    services = local_services(
        database_url=postgres.url,
        nats_url=nats.url,
        sockets=sockets,
        cache=cache_folder(),
        listener=listener,
        token=registration.state.token,
        bwrap=bwrap.result(),
    )
    # Not `uvloop.run`, whose clean-up would wait for every thread that a stopped service has left.
    uvloop.new_event_loop().run_until_complete(Supervisor(registration, [postgres, nats], idle_limit).run(services))


def main() -> None:
    # Leave the command's process tree, so that it has no child to reap or to take down with it.
    if os.fork():
        os._exit(0)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("patchtrail").setLevel(logging.INFO)
    registration = Registration(home_folder(), process_lock=int(sys.argv[1]))
    error = None
    try:
        with ExitStack() as cleanup:
            run(registration, cleanup)
    except BadInput as failure:
        error = str(failure)
        log.error("%s", error)
    except BaseException as failure:
        cause = " ".join(f"{type(failure).__name__}: {failure}".split())[:300]
        error = f"The local stack failed ({cause}); see {registration.files.log}."
        log.exception("The stack failed")
    registration.publish(status="stopped", pid=None, error=error)
    os._exit(1 if error else 0)


if __name__ == "__main__":
    main()

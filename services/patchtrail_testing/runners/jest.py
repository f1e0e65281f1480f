"""Jest."""

from typing import ClassVar

from patchtrail_testing.runners.javascript import JavaScriptRunner
from patchtrail_testing.runners.runner import Spellings


class Jest(JavaScriptRunner):
    name = "jest"
    configuration = r"jest\.(?:config|setup|workspace)\.\w+"
    spellings: ClassVar[Spellings] = (("jest",), ("jest.js",))
    valued = ("-c", "--config", "-w", "--maxWorkers", "--env", "--rootDir", "-t", "--root", "--reporter", "--pool")

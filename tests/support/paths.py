"""Where this checkout and its Python are."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# This environment's Python and pytest serve the projects under test. A version manager's shim would be slow to start.
SEARCH_PATH = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])

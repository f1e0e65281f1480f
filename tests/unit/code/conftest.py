from textwrap import dedent

import pytest

from patchtrail_code import CodeIndex
from tests.support.repos import write_files


@pytest.fixture
def index_of(tmp_path):
    """Writes files into one plain folder, and opens its index."""

    def open_index(files):
        (tmp_path / "repo").mkdir(exist_ok=True)
        texts = {path: text if isinstance(text, bytes) else dedent(text).lstrip("\n") for path, text in files.items()}
        write_files(tmp_path / "repo", texts)
        return CodeIndex.open(tmp_path / "repo", tmp_path / "cache")

    return open_index

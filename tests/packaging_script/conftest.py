import sys

import pytest

from tests.support.computer import Computer


@pytest.fixture
def computer(tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("the made-up computer runs Linux")
    return Computer(tmp_path / "computer", monkeypatch)

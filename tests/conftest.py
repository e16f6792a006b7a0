import os
from contextlib import ExitStack, closing
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

# Tests start hundreds of processes, which would each compile the source and spin up threads for numpy.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
pytest.register_assert_rewrite("tests.support")

from tests.support import downloads  # noqa: E402
from tests.support.command_line import CommandLine  # noqa: E402
from tests.support.driver import Driver  # noqa: E402
from tests.support.hub import Hub  # noqa: E402
from tests.support.tiny_models import KINDS, make_model  # noqa: E402
from warmchat.chat.app import App  # noqa: E402
from warmchat.paths import Paths  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own chats."""
    monkeypatch.setenv("WARMCHAT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return {kind: make_model(folder / f"tiny-{kind}.gguf", kind) for kind in KINDS}


@pytest.fixture(scope="session")
def endless(tmp_path_factory):
    """A model whose context is so large that a reply goes on until it is stopped."""
    return make_model(tmp_path_factory.mktemp("endless") / "endless.gguf", trained=2**17)


@pytest.fixture(scope="session")
def smollm(tmp_path_factory):
    return downloads.smollm(tmp_path_factory.mktemp("smollm"))


@pytest.fixture(scope="session")
def templates():
    """Real chat templates."""
    return downloads.llama_cpp_source() / "models" / "templates"


@pytest.fixture
def app(home):
    with closing(App(Paths.under(home))) as app:
        yield app


@pytest.fixture
def hub(tiny, monkeypatch):
    with closing(Hub(tiny["plain"].read_bytes())) as hub:
        monkeypatch.setattr("warmchat.models.download.hf_hub_url", hub.address)
        monkeypatch.setattr("warmchat.models.download.build_hf_headers", dict)  # no token goes there
        yield hub


@pytest.fixture
def eager_guesses(monkeypatch):
    """As on a machine where a batch of 8 costs next to nothing, whatever this one's clock says."""
    monkeypatch.setattr("warmchat.engine.speculation.Costs.by_size", lambda _: {4: 0.9, 8: 0.9})


@pytest.fixture
def warmchat(home):
    return CommandLine(home)


@pytest.fixture
def drive(tiny, tmp_path):
    """Makes a driver with a home of its own, for a kind of tiny model or a file."""
    numbers = count()
    with ExitStack() as stack:

        def make(model="plain", **settings):
            driver = Driver(tmp_path / f"home{next(numbers)}", tiny.get(model, model), **settings)
            return stack.enter_context(closing(driver))

        yield make

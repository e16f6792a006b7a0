from types import SimpleNamespace

import pytest

from tests.support import downloads
from warmchat.errors import CancelledError, ModelError
from warmchat.models.install import install


def fetch(hub, folder, report=lambda progress: None):
    return install(hub.entry, folder, report)


def test_a_cancelled_download_goes_on_from_where_it_stopped(hub, tmp_path):
    def cancel_halfway(progress):
        if progress.fraction > 0.5:
            raise CancelledError

    with pytest.raises(CancelledError):
        fetch(hub, tmp_path, cancel_halfway)
    assert not list(tmp_path.glob("*.gguf"))

    assert fetch(hub, tmp_path).read_bytes() == hub.data
    assert hub.starts[1] > len(hub.data) / 2


def test_a_broken_connection_is_said_and_keeps_what_arrived(hub, tmp_path):
    hub.breaks_at = 200_000
    with pytest.raises(ModelError, match="connection failed"):
        fetch(hub, tmp_path)
    hub.breaks_at = None
    assert fetch(hub, tmp_path).read_bytes() == hub.data
    assert hub.starts[1] > 0


def test_a_damaged_download_never_becomes_a_model(hub, tmp_path):
    sound, hub.data = hub.data, hub.data[::-1]
    with pytest.raises(ModelError, match="damaged"):
        fetch(hub, tmp_path)
    hub.data = sound
    assert fetch(hub, tmp_path).read_bytes() == sound


def test_a_refusal_and_a_full_disk_are_named(hub, tmp_path, monkeypatch):
    hub.status = 403
    with pytest.raises(ModelError, match="403 Forbidden"):
        fetch(hub, tmp_path)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(ModelError, match="of disk"):
        fetch(hub, tmp_path)


def test_the_starter_is_converted_and_answers_sensibly(warmchat, home):
    (work := home / "models" / ".smollm2-135m").mkdir(parents=True)
    for file in downloads.smollm_sources().iterdir():
        (work / file.name).symlink_to(file)

    got = warmchat("models", "get", "smollm2-135m")

    assert 140e6 < got["bytes"] < 150e6  # q8_0
    assert not work.exists()
    turn = warmchat("ask", "What is the capital of France?", "--temp", 0, "--max-tokens", 200)
    assert ("Paris" in turn["text"], turn["finish_reason"]) == (True, "stop")

"""How packaging/run.py chooses a build of llama.cpp. A shell script stands in for pip and the compiler."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

from warmchat.engine.llama import native

SCRIPT = Path(__file__).parents[2] / "packaging" / "run.py"
# The environment's Python. A file named after a backend says how that backend's build goes wrong.
PYTHON = """
cd "${0%/*}/.."
case "$*" in
*llama-cpp-python==*)
    case "$CMAKE_ARGS" in *CUDA=ON*) backend=cuda;; *VULKAN=ON*) backend=vulkan;; *) backend=cpu;; esac
    echo "$backend|$CMAKE_ARGS|$CUDACXX|$*" >> builds
    fault=; [ -e $backend ] && read fault < $backend
    [ "$fault" = compile ] && echo "error: unsupported GNU version" && exit 1
    echo "$backend $fault" > installed;;
*llama_supports_gpu_offload*)
    read backend fault < installed
    [ "$fault" = load ] && echo "libcudart.so: cannot open shared object file" >&2 && exit 1
    if [ $backend = cpu ] || [ "$fault" = device ]; then echo GPU False; else echo GPU True; fi;;
esac
"""


class Checkout:
    def __init__(self, run, computer):
        self.run, self.environment = run, run.ENVIRONMENT
        computer.install("c++")
        self.run.PYTHON = computer.install("python", PYTHON, self.environment / "bin")
        self.run.mark_done("environment", str(self.run.ROOT))

    def goes_wrong(self, **faults):
        for backend, fault in faults.items():
            (self.environment / backend).write_text(fault + "\n")

    def launch(self, *, rebuild=False):
        """Return the backends that were compiled, and the one that is installed."""
        (record := self.environment / "builds").write_text("")
        if rebuild:
            with pytest.raises(SystemExit, match=r"^0$"):
                self.run.main(["--rebuild"])
        else:
            self.run.set_up()
        self.builds = [line.split("|") for line in record.read_text().splitlines()]
        return [build[0] for build in self.builds], (self.environment / "installed").read_text().split()[0]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The script as a module, with an environment of its own."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("CMAKE_BUILD_PARALLEL_LEVEL", "1")
    spec = importlib.util.spec_from_file_location("run", SCRIPT)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.ENVIRONMENT = tmp_path
    return module


@pytest.fixture
def checkout(run, computer):
    return Checkout(run, computer)


@pytest.fixture
def equipped(computer):
    computer.plug_nvidia()
    computer.install("nvcc")
    computer.install_vulkan()


@pytest.mark.parametrize(
    ("faults", "compiled", "installed"),
    [
        ({}, ["cuda"], "cuda"),
        ({"cuda": "compile"}, ["cuda", "vulkan"], "vulkan"),
        ({"cuda": "device"}, ["cuda", "vulkan"], "vulkan"),
        ({"cuda": "compile", "vulkan": "compile"}, ["cuda", "vulkan", "cpu"], "cpu"),
        ({"cuda": "load", "vulkan": "compile"}, ["cuda", "vulkan", "cpu"], "cpu"),
        ({"cuda": "device", "vulkan": "load"}, ["cuda", "vulkan", "cpu"], "cpu"),
        ({"cuda": "device", "vulkan": "compile"}, ["cuda", "vulkan"], "cuda"),
    ],
)
def test_the_best_build_that_works_is_installed_once(checkout, equipped, faults, compiled, installed):
    checkout.goes_wrong(**faults)
    assert checkout.launch() == (compiled, installed)
    assert all("--force-reinstall" in command for *_, command in checkout.builds)
    assert all("--no-cache-dir" in command for backend, *_, command in checkout.builds if backend != "cpu")
    assert {log.stem for log in checkout.environment.glob("failed-*")} == {f"failed-{b}" for b in faults}
    assert checkout.launch() == ([], installed)


def test_a_toolchain_without_a_gpu_is_not_used(checkout, computer, capsys):
    computer.plug("VMware")
    computer.install("nvcc")
    computer.install_vulkan()
    assert checkout.launch() == (["cpu"], "cpu")
    assert "GPU" not in capsys.readouterr().err


def test_a_toolchain_that_comes_later_is_used_on_request(checkout, computer, capsys):
    computer.plug_nvidia()
    assert checkout.launch() == (["cpu"], "cpu")
    assert "nvidia-cuda-toolkit\n  python3 packaging/run.py --rebuild" in capsys.readouterr().err
    nvcc = computer.install("nvcc", folder=computer.root / "cuda" / "bin")
    assert checkout.launch() == ([], "cpu")

    checkout.goes_wrong(cuda="compile")
    assert checkout.launch(rebuild=True) == (["cuda"], "cpu")
    assert "unsupported GNU version" in (log := checkout.environment / "failed-cuda.log").read_text()
    checkout.goes_wrong(cuda="load")
    assert checkout.launch(rebuild=True) == (["cuda", "cpu"], "cpu")
    assert "cannot open shared object file" in log.read_text()
    checkout.goes_wrong(cuda="")
    assert checkout.launch(rebuild=True) == (["cuda"], "cuda")
    assert (checkout.builds[0][2], log.exists()) == (str(nvcc), False)


def test_an_unfinished_set_up_resumes_after_the_builds_that_failed(checkout, equipped):
    checkout.goes_wrong(cuda="load", vulkan="compile", cpu="compile")
    with pytest.raises(SystemExit, match=r"Compiling llama\.cpp failed"):
        checkout.launch()
    checkout.goes_wrong(cpu="")
    assert checkout.launch() == (["cpu"], "cpu")

    checkout.goes_wrong(cpu="compile")
    with pytest.raises(SystemExit, match=r"Compiling llama\.cpp failed"):
        checkout.run.set_up(rebuild=True)
    checkout.goes_wrong(cpu="")
    assert checkout.launch() == (["cpu"], "cpu")  # the CUDA build that cannot load was installed meanwhile

    checkout.goes_wrong(cuda="")
    checkout.run.pinned = lambda package: f"{package}==99"
    assert checkout.launch() == (["cuda"], "cuda")


def test_the_users_choice_of_backend_is_obeyed_and_remembered(checkout, equipped, monkeypatch):
    monkeypatch.setenv("CMAKE_ARGS", "-DGGML_CUDA=OFF")
    assert checkout.launch() == (["cpu"], "cpu")
    assert checkout.launch(rebuild=True) == (["cpu"], "cpu")
    monkeypatch.setenv("CMAKE_ARGS", "-DGGML_VULKAN=ON")
    checkout.goes_wrong(vulkan="compile")
    with pytest.raises(SystemExit, match=r"Compiling llama\.cpp failed"):
        checkout.launch()
    checkout.goes_wrong(vulkan="")
    assert checkout.launch() == (["vulkan"], "vulkan")

    monkeypatch.delenv("CMAKE_ARGS")
    assert checkout.launch() == ([], "vulkan")
    checkout.run.pinned = lambda package: f"{package}==99"
    assert checkout.launch() == (["vulkan"], "vulkan")
    assert checkout.launch(rebuild=True) == (["cuda"], "cuda")


def test_flags_that_choose_no_backend_are_added_to_the_gpu_build(checkout, equipped, monkeypatch):
    monkeypatch.setenv("CMAKE_ARGS", "-DCMAKE_CUDA_HOST_COMPILER=g++-12")
    assert checkout.launch() == (["cuda"], "cuda")
    assert checkout.builds[0][1].endswith("-DGGML_CUDA=ON " + os.environ["CMAKE_ARGS"])


def test_an_environment_without_libmtmd_is_rebuilt_once(checkout):
    checkout.launch()
    checkout.run.mark_done("engine", checkout.run.pinned("llama-cpp-python"))  # as it was recorded then
    assert checkout.launch()[0] == ["cpu"]
    assert "LLAVA_BUILD=OFF" not in checkout.builds[0][1]
    assert checkout.launch()[0] == []


def test_rebuild_refuses_other_arguments(checkout):
    with pytest.raises(SystemExit, match="--rebuild takes no other arguments"):
        checkout.run.main(["--rebuild", "cuda"])


def test_the_probe_agrees_with_the_engine_on_the_real_build(run):
    run.PYTHON = Path(sys.executable)
    assert run.finds_gpu() is bool(native.devices())

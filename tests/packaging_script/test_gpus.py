"""Finding GPUs and toolchains, and the advice when a GPU goes unused."""

import shlex
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from warmchat.base import gpus
from warmchat.base.gpu_toolchains import Toolchain, toolchains_for
from warmchat.base.gpus import find_gpus
from warmchat.base.paths import Paths
from warmchat.chat.upkeep import diagnostics, unused_gpu
from warmchat.models.memory import Device

CARD, INTEGRATED = Device("card", 2**33, False), Device("integrated", 2**33, True)
BINDING = "llama-cpp-python==" + diagnostics.version("llama-cpp-python")


def names():
    return [(gpu.name, gpu.has_driver) for gpu in find_gpus()]


def test_virtual_adapters_and_weak_graphics_are_no_gpus(computer):
    for adapter in ("VMware", "virtio", "ASPEED", "Iris Xe", "Ryzen graphics", "GT 710", "NVIDIA audio"):
        computer.plug(adapter)
    (computer.plug("RX 7900") / "driver").symlink_to("../../drivers/vfio-pci")
    (computer.plug("Arc A770") / "class").write_text("nonsense")
    assert names() == []

    for adapter in ("laptop RTX 3050", "RX 7900", "Arc A770"):
        computer.plug(adapter)
    assert names() == [("AMD Radeon", True), ("Intel Arc", True), ("NVIDIA GPU", False)]


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("echo 'Big, 12282'; echo 'Small, 2048'; echo 'Shared, [N/A]'", [("Big", True), ("Shared", True)]),
        ("echo 'Small, 2048'", []),
        ("echo 'Driver/library version mismatch'; exit 18", [("NVIDIA GPU", False)]),
    ],
)
def test_nvidias_driver_has_the_last_word_on_its_cards(computer, script, found):
    computer.plug("RTX 4070")
    computer.install("nvidia-smi", script)
    assert names() == found


def test_a_driver_that_hangs_counts_as_none(computer, monkeypatch):
    monkeypatch.setattr(gpus, "DRIVER_SECONDS", 0.05)
    computer.plug("RTX 4070")
    computer.install("nvidia-smi", "exec /bin/sleep 600")
    assert names() == [("NVIDIA GPU", False)]


def test_windows_adapters_come_from_the_registry(computer, monkeypatch):
    adapters = {"0000": r"PCI\VEN_1414&DEV_008E", "0001": r"Root\Remote", "0003": r"pci\ven_1002&dev_744c"}

    def open_key(_, path):
        if path[-4:] not in adapters:
            raise FileNotFoundError
        return nullcontext({"MatchingDeviceId": adapters[path[-4:]]})

    registry = SimpleNamespace(
        HKEY_LOCAL_MACHINE=0, OpenKey=open_key, QueryValueEx=lambda key, name: (key.get(name, 2**34), 0)
    )
    monkeypatch.setitem(sys.modules, "winreg", registry)
    monkeypatch.setattr(gpus, "sys", SimpleNamespace(platform="win32"))
    assert names() == [("AMD Radeon", True)]


def test_a_toolchain_counts_only_if_it_is_whole_and_suits_a_gpu(computer, monkeypatch):
    nvcc = computer.install("nvcc", folder=computer.root / "cuda" / "bin")
    computer.install_vulkan(headers=["vulkan/vulkan.hpp"])
    computer.plug("RX 7900")
    assert toolchains_for(find_gpus()) == []

    computer.install_vulkan(prefix="sdk")
    monkeypatch.setenv("VULKAN_SDK", str(computer.root / "sdk"))
    assert toolchains_for(find_gpus()) == [Toolchain("Vulkan")]
    assert toolchains_for([]) == []

    computer.plug_nvidia()
    off_the_path = {"CUDACXX": str(nvcc), "CUDAToolkit_ROOT": str(computer.root / "cuda")}
    assert toolchains_for(find_gpus()) == [Toolchain("CUDA", off_the_path), Toolchain("Vulkan")]


@pytest.fixture
def advice(computer, tmp_path, monkeypatch):
    """Gives the cause and the commands, for a checkout's CPU build or a GPU build that finds `devices`."""
    for folder in (".venv/done", "packaging/run.py"):
        (tmp_path / "my chat" / folder).mkdir(parents=True)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "my chat" / ".venv"))

    def ask(*, gpu_build=False, devices=()):
        monkeypatch.setattr(unused_gpu, "built_for_gpu", lambda: gpu_build)
        found = unused_gpu.unused_gpu(lambda: devices)
        return found and (found.cause, [step.to_copy for step in found.steps])

    ask.rebuild = f"python3 '{tmp_path}/my chat/packaging/run.py' --rebuild"
    return ask


def test_the_advice_for_a_cpu_build_names_only_what_is_left_to_do(computer, advice, tmp_path):
    toolkit = "sudo apt install nvidia-cuda-toolkit"
    computer.plug("Iris Xe")
    assert advice() is None
    computer.plug("RTX 4070")
    assert advice() == ("no_driver", ["", toolkit, advice.rebuild])
    computer.plug_nvidia()
    assert advice() == ("cpu_build", [toolkit, advice.rebuild])
    computer.install("nvcc")
    assert advice() == ("cpu_build", [advice.rebuild])
    (log := tmp_path / "my chat" / ".venv" / "failed-cuda.log").touch()
    assert advice() == ("build_failed", [str(log), advice.rebuild])


def test_the_advice_for_a_gpu_build_depends_on_what_llama_cpp_finds(computer, advice):
    computer.plug("RTX 4070")
    assert advice(gpu_build=True, devices=[INTEGRATED]) == ("no_driver", [""])
    assert advice(gpu_build=True, devices=[CARD]) is None
    computer.plug("RX 7900")
    computer.install_vulkan()
    assert advice(gpu_build=True, devices=[INTEGRATED]) is None  # an APU that was given much memory
    assert advice(gpu_build=True) == ("no_device", ["sudo apt install mesa-vulkan-drivers"])
    assert advice(gpu_build=True, devices=None) == ("cannot_load", [advice.rebuild])


def test_the_advice_fits_the_way_warmchat_was_installed(computer, advice, tmp_path, monkeypatch):
    computer.plug("RX 7900")
    computer.install("pacman")
    tools = "sudo pacman -S vulkan-icd-loader vulkan-headers shaderc spirv-headers"
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "pipx" / "warmchat"))
    _, (first, by_pip) = advice()
    monkeypatch.setattr(unused_gpu, "find_spec", lambda name: None)
    _, (_, by_uv) = advice()
    monkeypatch.setattr(sys, "frozen", True, raising=False)

    assert first == tools
    assert shlex.split(by_pip)[:4] == ["CMAKE_ARGS=-DGGML_VULKAN=ON", sys.executable, "-m", "pip"]
    assert by_pip.endswith(f"--force-reinstall --no-cache-dir --no-deps {BINDING}")
    assert by_uv.startswith("CMAKE_ARGS=-DGGML_VULKAN=ON uv pip install --python")
    assert advice() == ("bundle", [tools, "python3 packaging/run.py"])


def test_a_mac_needs_no_toolchain(computer, advice, monkeypatch):
    monkeypatch.setattr(gpus, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    computer.install_vulkan()
    assert toolchains_for(find_gpus()) == []
    assert (advice(gpu_build=True), advice()) == (None, ("cpu_build", [advice.rebuild]))


def test_doctor_reports_an_unused_gpu_but_does_not_call_it_a_fault(computer, home, monkeypatch):
    monkeypatch.setattr(unused_gpu, "built_for_gpu", lambda: False)
    computer.plug_nvidia()
    found = diagnostics.diagnose(Paths.under(home))
    report = " ".join(diagnostics.describe(found).split())
    assert (found["ok"], found["unused_gpu"]["cause"]) == (True, "cpu_build")
    assert "Unused GPU NVIDIA GeForce RTX 4070. Warmchat was set up to run" in report
    assert "run: sudo apt install nvidia-cuda-toolkit To use it Close Warmchat" in report

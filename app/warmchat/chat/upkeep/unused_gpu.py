"""Says when a GPU is going unused, and what would put it to work."""

import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from warmchat.base.errors import WarmchatError
from warmchat.base.gpu_toolchains import (
    VULKAN,
    Toolchain,
    failure_log,
    toolchain_command,
    toolchains_for,
    usual_backend,
)
from warmchat.base.gpus import APPLE, Gpu, find_gpus
from warmchat.base.i18n import tr_noop
from warmchat.base.paths import Paths
from warmchat.base.system_packages import VULKAN_DRIVERS, install_command
from warmchat.engine.client import run_standalone
from warmchat.engine.protocol import Survey, Surveyed
from warmchat.models.memory import Device, built_for_gpu

CAUSES = {
    "bundle": tr_noop("This download of Warmchat runs models on the processor only."),
    "no_driver": tr_noop("NVIDIA's driver is not installed, or is not running."),
    "cpu_build": tr_noop("Warmchat was set up to run models on the processor only."),
    "build_failed": tr_noop("Setting Warmchat up for the graphics card failed, so it uses the processor."),
    "no_device": tr_noop("Warmchat is set up for a graphics card, but the driver offers it none."),
    "cannot_load": tr_noop("Warmchat is set up for a graphics card, but that part of it does not start."),
}
FROM_SOURCE = tr_noop("Download Warmchat's source code, and run this in its folder. Your chats are kept.")
INSTALL_DRIVER = tr_noop("Install or update the graphics card's driver, and restart the computer.")
INSTALL_TOOLS = tr_noop("Install the tools that build programs for the graphics card. In a terminal, run:")
READ_LOG = tr_noop("Mend the cause, which is near the end of this file:")
REBUILD = tr_noop("Close Warmchat, and run this in a terminal. It takes a while.")

Devices = Sequence[Device] | None  # the GPUs that llama.cpp finds, or None if it does not start


@dataclass(frozen=True)
class Step:
    """One thing for the user to do. The text is not translated yet."""

    text: str
    to_copy: str = ""  # a command or a path


@dataclass(frozen=True)
class UnusedGpu:
    """A GPU that llama.cpp does not use."""

    name: str
    cause: str  # a key of CAUSES
    steps: tuple[Step, ...]


def check(paths: Paths) -> UnusedGpu | None:
    """Look for an unused GPU. This can take seconds, since a GPU build has to be started and asked."""
    return unused_gpu(lambda: _survey(paths))


def unused_gpu(devices: Callable[[], Devices]) -> UnusedGpu | None:
    """`devices` is called only if there is both a GPU and a GPU build."""
    if not (gpus := find_gpus()):
        return None
    gpu, toolchains = gpus[0], toolchains_for(gpus)
    if built_for_gpu():
        return _of_gpu_build(gpu, toolchains, devices())
    steps = [] if gpu.has_driver else [Step(INSTALL_DRIVER)]
    steps += _tool_steps(gpu, toolchains)
    if getattr(sys, "frozen", False):
        return UnusedGpu(gpu.name, "bundle", (*steps, Step(FROM_SOURCE, "python3 packaging/run.py")))
    logs = [failure_log(Path(sys.prefix), each.backend) for each in toolchains]
    failures = [Step(READ_LOG, str(log)) for log in logs if log.exists()]
    cause = "build_failed" if failures else "cpu_build" if gpu.has_driver else "no_driver"
    return UnusedGpu(gpu.name, cause, (*steps, *failures[:1], _rebuild_step(gpu, toolchains)))


def _of_gpu_build(gpu: Gpu, toolchains: Sequence[Toolchain], devices: Devices) -> UnusedGpu | None:
    if gpu.vendor == APPLE:  # Metal has no driver or tools to install
        return None
    # Where a card has no driver, llama.cpp may have settled for the integrated graphics.
    if any(gpu.has_driver or not each.shares_ram for each in devices or ()):
        return None
    if not gpu.has_driver:
        return UnusedGpu(gpu.name, "no_driver", (Step(INSTALL_DRIVER),))
    if devices is None:
        steps = (*_tool_steps(gpu, toolchains), _rebuild_step(gpu, toolchains))
        return UnusedGpu(gpu.name, "cannot_load", steps)
    from_mesa = sys.platform == "linux" and usual_backend(gpu) == VULKAN
    command = install_command(VULKAN_DRIVERS) if from_mesa else ""
    return UnusedGpu(gpu.name, "no_device", (Step(INSTALL_DRIVER, command),))


def _tool_steps(gpu: Gpu, toolchains: Sequence[Toolchain]) -> list[Step]:
    if toolchains or gpu.vendor == APPLE:
        return []
    return [Step(INSTALL_TOOLS, toolchain_command(usual_backend(gpu)))]


def _rebuild_step(gpu: Gpu, toolchains: Sequence[Toolchain]) -> Step:
    """The command depends on what installed Warmchat: packaging/run.py, pip or pipx, or uv."""
    script = Path(sys.prefix).parent / "packaging" / "run.py"
    if Path(sys.prefix, "done").is_dir() and script.exists():
        python = "python" if sys.platform == "win32" else "python3"
        return Step(REBUILD, _shell_line({}, python, str(script), "--rebuild"))
    usual = Toolchain("Metal" if gpu.vendor == APPLE else usual_backend(gpu))
    toolchain = toolchains[0] if toolchains else usual
    installer = (
        (sys.executable, "-m", "pip", "install", "--force-reinstall", "--no-cache-dir")
        if find_spec("pip")
        else ("uv", "pip", "install", "--python", sys.executable, "--reinstall", "--no-cache")
    )
    variables = {**toolchain.variables, "CMAKE_ARGS": toolchain.flag}
    binding = f"llama-cpp-python=={version('llama-cpp-python')}"
    return Step(REBUILD, _shell_line(variables, *installer, "--no-deps", binding))


def _shell_line(variables: dict[str, str], *words: str) -> str:
    """Write a command for a POSIX shell, or on Windows for PowerShell."""
    if sys.platform != "win32":
        return "".join(f"{name}={shlex.quote(value)} " for name, value in variables.items()) + shlex.join(
            words
        )

    def quoted(word: str) -> str:
        return "'" + word.replace("'", "''") + "'"

    settings = "".join(f"$env:{name}={quoted(value)}; " for name, value in variables.items())
    return f"{settings}& {' '.join(map(quoted, words))}"


def _survey(paths: Paths) -> Devices:
    try:
        with run_standalone(paths, Survey()) as events:
            (survey,) = events
    except WarmchatError:
        return None
    assert isinstance(survey, Surveyed)
    return survey.devices

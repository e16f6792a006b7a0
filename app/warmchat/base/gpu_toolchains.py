"""Finds the tools that compile llama.cpp for a GPU. Metal needs none: it is the default on a Mac.

Standard library only: packaging/run.py uses this before anything is installed.
"""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from warmchat.base.gpus import APPLE, NVIDIA, Gpu
from warmchat.base.system_packages import CUDA_TOOLKIT, VULKAN_SDK, install_command

CUDA, VULKAN = "CUDA", "Vulkan"
CUDA_VARIABLES = ("CUDAToolkit_ROOT", "CUDA_PATH", "CUDA_HOME")
CUDA_FOLDERS = ("/usr/local/cuda", "/opt/cuda")  # NVIDIA's installers leave these off the PATH
PREFIXES = ("/usr", "/usr/local")
# Besides glslc, the Vulkan backend needs both of these. Each has several possible places.
VULKAN_HEADERS = (
    ("vulkan/vulkan.hpp",),
    ("spirv/unified1/spirv.hpp", "spirv-headers/spirv.hpp", "spirv.hpp"),
)


@dataclass(frozen=True)
class Toolchain:
    """An installed toolchain for one of llama.cpp's backends."""

    backend: str
    variables: dict[str, str] = field(default_factory=dict)  # the environment that lets CMake find it

    @property
    def flag(self) -> str:
        return f"-DGGML_{self.backend.upper()}=ON"


def toolchains_for(gpus: Sequence[Gpu]) -> list[Toolchain]:
    """Return the installed toolchains that suit these GPUs, with the fastest backend first."""
    vendors = {gpu.vendor for gpu in gpus if gpu.has_driver} - {APPLE}
    return [each for each in (NVIDIA in vendors and _cuda(), bool(vendors) and _vulkan()) if each]


def usual_backend(gpu: Gpu) -> str:
    return CUDA if gpu.vendor == NVIDIA else VULKAN


def toolchain_command(backend: str) -> str:
    """The command that installs a backend's toolchain."""
    if sys.platform == "win32":
        return "winget install " + ("Nvidia.CUDA" if backend == CUDA else "KhronosGroup.VulkanSDK")
    return install_command(CUDA_TOOLKIT if backend == CUDA else VULKAN_SDK)


def failure_log(environment: Path, backend: str) -> Path:
    """Where packaging/run.py keeps the output of a build that failed. It exists only after a failure."""
    return environment / f"failed-{backend.lower()}.log"


def _cuda() -> Toolchain | None:
    if os.environ.get("CUDACXX") or shutil.which("nvcc"):
        return Toolchain(CUDA)
    for root in filter(None, (*map(os.environ.get, CUDA_VARIABLES), *CUDA_FOLDERS)):
        if nvcc := shutil.which("nvcc", path=Path(root, "bin")):
            # CMake would find the libraries in /usr/local/cuda by itself, but not the compiler.
            return Toolchain(CUDA, {"CUDACXX": nvcc, "CUDAToolkit_ROOT": root})
    return None


def _vulkan() -> Toolchain | None:
    sdk = os.environ.get("VULKAN_SDK")
    glslc = (sdk and shutil.which("glslc", path=Path(sdk, "bin"))) or shutil.which("glslc")
    if not glslc:
        return None
    includes = [Path(root, "include") for root in (sdk, Path(glslc).parent.parent, *PREFIXES) if root]
    found = (any((each / name).exists() for each in includes for name in places) for places in VULKAN_HEADERS)
    return Toolchain(VULKAN) if all(found) else None

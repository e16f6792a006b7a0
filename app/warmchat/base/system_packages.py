"""What the system has to provide, and the command that installs it.

Standard library only: packaging/run.py uses this before anything is installed.
"""

import ctypes
import os
import shutil
import sys
from collections.abc import Sequence

MANAGERS = {"apt": "sudo apt install", "dnf": "sudo dnf install", "pacman": "sudo pacman -S"}

# Package names, in the order of MANAGERS.
COMPILER = ("build-essential", "gcc-c++", "base-devel")
CUDA_TOOLKIT = [("nvidia-cuda-toolkit", "cuda-toolkit", "cuda")]
VULKAN_DRIVERS = [
    ("mesa-vulkan-drivers", "mesa-vulkan-drivers", "vulkan-radeon"),
    ("mesa-vulkan-drivers", "mesa-vulkan-drivers", "vulkan-intel"),
]
VULKAN_SDK = [
    ("libvulkan-dev", "vulkan-loader-devel", "vulkan-icd-loader"),
    ("libvulkan-dev", "vulkan-headers", "vulkan-headers"),
    ("glslc", "glslc", "shaderc"),
    ("spirv-headers", "spirv-headers-devel", "spirv-headers"),
]
QT_LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl", "libglvnd"),
    "libGL.so.1": ("libgl1", "libglvnd-glx", "libglvnd"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs", "dbus"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig", "fontconfig"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2", "glib2"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon", "libxkbcommon"),
}
X11_LIBRARIES = {
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
}


def install_command(packages: Sequence[Sequence[str]]) -> str:
    if sys.platform == "darwin":
        return "xcode-select --install"
    if sys.platform == "win32":
        workload = "--passive --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"
        return f'winget install Microsoft.VisualStudio.2022.BuildTools --override "{workload}"'
    column, command = next(
        ((column, command) for column, (name, command) in enumerate(MANAGERS.items()) if shutil.which(name)),
        (0, MANAGERS["apt"]),
    )
    return " ".join([command, *dict.fromkeys(names[column] for names in packages)])


def missing_qt_libraries(*, offscreen: bool = False) -> str | None:
    """Say which of Qt's system libraries are missing and how to install them, or return None.

    Without this check, Qt would abort or fail to import.
    """
    if sys.platform != "linux":
        return None
    platform = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if "WAYLAND_DISPLAY" in os.environ else "xcb")
    needed = QT_LIBRARIES | (X11_LIBRARIES if platform == "xcb" and not offscreen else {})
    if missing := [name for name in needed if not _loads(name)]:
        command = install_command([needed[name] for name in missing])
        return f"Qt needs {', '.join(missing)}, which this system lacks. Install with: {command}"
    return None


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True

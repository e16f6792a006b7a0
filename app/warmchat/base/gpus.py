"""Finds the GPUs that are worth running a model on, without llama.cpp, which may be built for the CPU alone.

Standard library only: packaging/run.py uses this before anything is installed.
"""

import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

NVIDIA, AMD, INTEL, APPLE = "NVIDIA", "AMD", "Intel", "Apple"
VENDORS = {0x10DE: NVIDIA, 0x1002: AMD, 0x8086: INTEL}  # other display adapters are virtual, or have no 3D
PCI_DEVICES = Path("/sys/bus/pci/devices")
DISPLAY_CLASS = 0x03
WINDOWS_ADAPTERS = r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}"
LEAST_MEMORY = 5 * 2**29  # integrated graphics and the weakest cards have 2 GiB at most
FIRST_MAXWELL = 0x1340  # llama.cpp's CUDA backend runs on no NVIDIA GPU with a lower PCI id
ARC_CARDS = (0x56, 0xE2)  # the first byte of the PCI ids of Intel's Arc A and B cards
DRIVER_SECONDS = 10


@dataclass(frozen=True)
class Gpu:
    """A GPU that is likely to be faster than the processor."""

    vendor: str
    name: str
    has_driver: bool = True  # false for an NVIDIA card that NVIDIA's own driver does not run


def find_gpus() -> list[Gpu]:
    """Return the GPUs, leaving out virtual adapters and weak graphics. NVIDIA's driver may take seconds."""
    if sys.platform == "darwin":
        return [Gpu(APPLE, "Apple GPU")] if platform.machine() == "arm64" else []
    cards = list(_windows_cards() if sys.platform == "win32" else _pci_cards())
    if (driven := _ask_nvidia_driver()) is not None:
        cards = [*driven, *(card for card in cards if card.vendor != NVIDIA)]
    return sorted(cards, key=lambda card: not card.has_driver)


def _ask_nvidia_driver() -> list[Gpu] | None:
    """Return None if no driver answers. The driver also knows WSL's GPUs, which are not on the PCI bus."""
    try:
        listing = subprocess.check_output(
            ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=DRIVER_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.SubprocessError):
        return None
    rows = (line.strip().rpartition(", ") for line in listing.decode(errors="replace").splitlines())
    # A GPU that shares the computer's memory reports "[N/A]".
    return [
        Gpu(NVIDIA, name)
        for name, _, mebibytes in rows
        if name and (not mebibytes.isdigit() or int(mebibytes) * 2**20 >= LEAST_MEMORY)
    ]


def _pci_cards() -> Iterator[Gpu]:
    for folder in sorted(PCI_DEVICES.glob("*")):
        is_display = _number(folder / "class") >> 16 == DISPLAY_CLASS
        is_lent = (folder / "driver").resolve().name == "vfio-pci"  # to a virtual machine
        if is_display and not is_lent:
            facts = (_number(folder / name) for name in ("vendor", "device", "mem_info_vram_total"))
            yield from _if_strong(*facts)


def _windows_cards() -> Iterator[Gpu]:
    if sys.platform == "win32":
        import winreg

        names = ("MatchingDeviceId", "HardwareInformation.qwMemorySize")
        for number in range(16):
            with (
                suppress(OSError),
                winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, rf"{WINDOWS_ADAPTERS}\{number:04}") as key,
            ):
                device, memory = (winreg.QueryValueEx(key, name)[0] for name in names)
                ids = re.search(r"ven_([0-9a-f]{4})&dev_([0-9a-f]{4})", str(device).lower())
                if ids and isinstance(memory, int):
                    yield from _if_strong(int(ids[1], 16), int(ids[2], 16), memory)
    yield from ()


def _if_strong(vendor_id: int, device_id: int, memory: int) -> Iterator[Gpu]:
    """Yield the adapter if it is worth using. On Linux, only AMD's driver gives `memory`."""
    vendor = VENDORS.get(vendor_id)
    if vendor == NVIDIA and device_id >= FIRST_MAXWELL:
        yield Gpu(NVIDIA, "NVIDIA GPU", has_driver=False)
    elif vendor == AMD and memory >= LEAST_MEMORY:
        yield Gpu(AMD, "AMD Radeon")
    elif vendor == INTEL and device_id >> 8 in ARC_CARDS:
        yield Gpu(INTEL, "Intel Arc")


def _number(file: Path) -> int:
    try:
        return int(file.read_text(encoding="ascii"), 0)
    except (OSError, ValueError):
        return 0

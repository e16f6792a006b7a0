"""Counts the processor cores that this process may use."""

import ctypes
import os
import struct
import sys
from collections.abc import Collection
from pathlib import Path

import psutil

DEVICES = Path("/sys/devices")
# An Arm core with less than this share of the largest capacity is an efficiency core.
PERFORMANCE_SHARE = 0.6
# Windows' record of one core: its size, its efficiency class, and the mask and group of its processors.
WINDOWS_CORE = struct.Struct("<4xIxB22xQH")


def logical_cores() -> int:
    return len(_allowed())


def physical_cores() -> int:
    return min(psutil.cpu_count(logical=False) or logical_cores(), logical_cores())


def performance_cores() -> int:
    """The physical cores, less the efficiency cores, which the others would wait for in every step."""
    try:
        if sys.platform == "win32":
            count = count_on_windows(_windows_records(), _allowed())
        elif sys.platform == "darwin":
            count = _count_on_macos()
        else:
            count = count_on_linux(DEVICES, _allowed())
    except (OSError, ValueError):
        count = 0
    return count or physical_cores()


def count_on_linux(devices: Path, allowed: Collection[int]) -> int:
    """The performance cores among the allowed processors, or the efficiency cores if there are no others."""
    folders = {cpu: devices / f"system/cpu/cpu{cpu}" for cpu in allowed}
    if (intel := devices / "cpu_core/cpus").exists():
        fast = _cpu_list(intel) & set(allowed) or set(allowed)
    else:
        capacities = {cpu: _capacity(folder) for cpu, folder in folders.items()}
        least = PERFORMANCE_SHARE * max(capacities.values())
        fast = {cpu for cpu, capacity in capacities.items() if capacity >= least}
    return len({_cpu_list(folders[cpu] / "topology/thread_siblings_list") for cpu in fast})


def count_on_windows(records: bytes, allowed: Collection[int]) -> int:
    """The allowed cores of the highest efficiency class, which is Windows' name for the fastest."""
    cores, offset = [], 0
    while offset < len(records):
        size, efficiency_class, mask, group = WINDOWS_CORE.unpack_from(records, offset)
        cores.append((efficiency_class, mask, group))
        offset += size
    # An affinity mask covers one group of 64 processors, so it says nothing on a machine with several.
    if not any(group for _, _, group in cores):
        cores = [core for core in cores if any(core[1] >> cpu & 1 for cpu in allowed)]
    classes = [efficiency_class for efficiency_class, _, _ in cores]
    return classes.count(max(classes, default=0))


def _allowed() -> set[int]:
    if hasattr(psutil.Process, "cpu_affinity"):
        return set(psutil.Process().cpu_affinity())
    return set(range(os.cpu_count() or 1))


def _cpu_list(file: Path) -> frozenset[int]:
    """Read a list of processors such as `0-3,8`."""
    spans = (span.split("-") for span in file.read_text().strip().split(",") if span)
    return frozenset(cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1))


def _capacity(folder: Path) -> int:
    file = folder / "cpu_capacity"
    return int(file.read_text()) if file.exists() else 0


def _count_on_macos() -> int:
    """An Intel Mac may lack this value, and then the count stays 0."""
    count = ctypes.c_int32()
    size = ctypes.c_size_t(ctypes.sizeof(count))
    ctypes.CDLL(None).sysctlbyname(
        b"hw.perflevel0.physicalcpu", ctypes.byref(count), ctypes.byref(size), None, ctypes.c_size_t(0)
    )
    return count.value


if sys.platform == "win32":

    def _windows_records() -> bytes:
        ask, of_cores = ctypes.windll.kernel32.GetLogicalProcessorInformationEx, 0
        size = ctypes.c_uint32()
        ask(of_cores, None, ctypes.byref(size))
        records = ctypes.create_string_buffer(size.value)
        return records.raw if ask(of_cores, records, ctypes.byref(size)) else b""

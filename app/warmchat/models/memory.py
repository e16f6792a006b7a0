"""How much memory this computer has for a model."""

from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Device:
    """A GPU."""

    name: str
    available: int  # bytes, with no model of ours on it
    shares_ram: bool


@dataclass(frozen=True)
class Machine:
    available: int  # bytes of RAM
    devices: tuple[Device, ...] = ()


def available_to(engine_pid: int | None) -> int:
    """What an engine could have: it gives back what it holds before it loads anything else."""
    held = 0
    if engine_pid:
        with suppress(psutil.Error):
            use = psutil.Process(engine_pid).memory_info()
            held = use.rss - getattr(use, "shared", 0)  # Linux counts mapped files as available already
    memory = psutil.virtual_memory()
    return min(memory.available + held, memory.total)


def lockable() -> float:
    """Bytes that the system lets a process lock in memory."""
    process = psutil.Process()
    if not hasattr(process, "rlimit") or process.uids().effective == 0:
        return float("inf")
    limit = process.rlimit(psutil.RLIMIT_MEMLOCK)[0]
    return float("inf") if limit == psutil.RLIM_INFINITY else limit

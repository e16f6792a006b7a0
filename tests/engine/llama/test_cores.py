"""Counting performance cores, on made-up machines."""

import struct

import pytest

from warmchat.engine.llama import cores

# Six performance cores with two threads each, and eight efficiency cores.
INTEL = {
    "siblings": [f"{n // 2 * 2}-{n // 2 * 2 + 1}" for n in range(12)] + [*range(12, 20)],
    "intel": "0-11",
}
THREE_SIZES = {"siblings": range(8), "capacities": [325] * 4 + [828] * 3 + [1024]}
ALIKE = {"siblings": [f"{n % 4},{n % 4 + 4}" for n in range(8)]}


def sysfs(root, siblings, capacities=(), intel=None):
    files = {f"system/cpu/cpu{n}/topology/thread_siblings_list": each for n, each in enumerate(siblings)}
    files |= {f"system/cpu/cpu{n}/cpu_capacity": each for n, each in enumerate(capacities)}
    files |= {"cpu_core/cpus": intel} if intel else {}
    for name, value in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{value}\n")
    return root


@pytest.mark.parametrize(
    ("machine", "allowed", "expected"),
    [
        (INTEL, range(20), 6),
        (INTEL, [0, 1, 2, 12, 13, 14], 2),
        (INTEL, range(12, 17), 5),
        (THREE_SIZES, range(8), 4),
        (THREE_SIZES, [0, 1, 2, 7], 1),
        (THREE_SIZES, range(3), 3),
        (ALIKE, range(8), 4),
        (ALIKE, [0, 4, 1], 2),
    ],
)
def test_linux_counts_the_allowed_performance_cores(tmp_path, machine, allowed, expected):
    assert cores.count_on_linux(sysfs(tmp_path, **machine), allowed) == expected


def test_without_a_readable_topology_the_physical_cores_count(tmp_path, monkeypatch):
    monkeypatch.setattr(cores, "DEVICES", tmp_path)
    monkeypatch.setattr(cores.sys, "platform", "linux")
    monkeypatch.setattr(cores, "physical_cores", lambda: 37)
    assert cores.performance_cores() == 37


def windows_core(efficiency_class, mask, group=0):
    return struct.pack("<IIBB20sHQH6s", 0, 48, 1, efficiency_class, b"", 1, mask, group, b"")


def test_windows_counts_the_allowed_cores_of_the_fastest_class():
    records = b"".join(
        [windows_core(1, 0b11), windows_core(1, 0b1100), *(windows_core(0, 1 << n) for n in range(4, 8))]
    )
    allowed = (range(8), [1, 4, 5], [4, 5, 6])
    assert [cores.count_on_windows(records, each) for each in allowed] == [2, 1, 3]
    assert cores.count_on_windows(records + windows_core(1, 0b11, group=1), [0]) == 3

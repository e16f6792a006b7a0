"""A made-up Linux computer: its PCI devices, its drivers and the programs on its PATH."""

from warmchat.base import gpu_toolchains, gpus

GIB = 2**30
# Each adapter's PCI vendor, device and class, and the memory that AMD's driver reports.
ADAPTERS = {
    "RTX 4070": (0x10DE, 0x2786, 0x030000, None),
    "laptop RTX 3050": (0x10DE, 0x25A2, 0x030200, None),
    "GT 710": (0x10DE, 0x128B, 0x030000, None),
    "NVIDIA audio": (0x10DE, 0x22BC, 0x040300, None),
    "RX 7900": (0x1002, 0x744C, 0x030000, 24 * GIB),
    "Ryzen graphics": (0x1002, 0x1638, 0x030000, 2 * GIB),
    "Arc A770": (0x8086, 0x56A0, 0x030000, None),
    "Iris Xe": (0x8086, 0x9A49, 0x030000, None),
    "VMware": (0x15AD, 0x0405, 0x030000, None),
    "virtio": (0x1AF4, 0x1050, 0x030000, None),
    "ASPEED": (0x1A03, 0x2000, 0x030000, None),
}


class Computer:
    """Hides the real computer's GPUs and toolchains, and starts with none."""

    def __init__(self, root, monkeypatch):
        self.root, self.pci, self.bin = root, root / "pci", root / "usr" / "bin"
        for folder in (self.pci, self.bin):
            folder.mkdir(parents=True)
        monkeypatch.setenv("PATH", str(self.bin))
        for name in (*gpu_toolchains.CUDA_VARIABLES, "CUDACXX", "VULKAN_SDK", "CMAKE_ARGS", "CXX"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setattr(gpus, "PCI_DEVICES", self.pci)
        monkeypatch.setattr(gpu_toolchains, "CUDA_FOLDERS", (str(root / "cuda"),))
        monkeypatch.setattr(gpu_toolchains, "PREFIXES", ())

    def plug(self, adapter):
        vendor, device, kind, memory = ADAPTERS[adapter]
        (folder := self.pci / f"0000:{len(list(self.pci.iterdir())):02x}:00.0").mkdir()
        for name, value in (("vendor", vendor), ("device", device), ("class", kind)):
            (folder / name).write_text(f"{value:#06x}\n")
        if memory:
            (folder / "mem_info_vram_total").write_text(f"{memory}\n")
        return folder

    def plug_nvidia(self):
        """Add an NVIDIA card with a working driver."""
        self.plug("RTX 4070")
        self.install("nvidia-smi", "echo 'NVIDIA GeForce RTX 4070, 12282'")

    def install(self, program, script="", folder=None):
        (file := (folder or self.bin) / program).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)
        return file

    def install_vulkan(self, headers=("vulkan/vulkan.hpp", "spirv/unified1/spirv.hpp"), prefix="usr"):
        self.install("glslc", folder=self.root / prefix / "bin")
        for header in headers:
            (file := self.root / prefix / "include" / header).parent.mkdir(parents=True, exist_ok=True)
            file.touch()

"""llama-server, built from the llama.cpp that Warmchat itself runs."""

import os
import subprocess

from tests.support import downloads

FLAGS = (
    "-DCMAKE_BUILD_TYPE=Release", "-DLLAMA_BUILD_TESTS=OFF", "-DLLAMA_BUILD_EXAMPLES=OFF",
    "-DLLAMA_BUILD_UI=OFF", "-DLLAMA_USE_PREBUILT_UI=OFF", "-DLLAMA_OPENSSL=OFF",
)  # fmt: skip


def build():
    source = downloads.llama_cpp_source()
    folder = source / "build"
    if not (program := folder / "bin" / "llama-server").exists():
        subprocess.run(["cmake", "-S", source, "-B", folder, *FLAGS], check=True)
        jobs = str(min(os.cpu_count(), 8))
        subprocess.run(["cmake", "--build", folder, "--target", "llama-server", "-j", jobs], check=True)
    return program

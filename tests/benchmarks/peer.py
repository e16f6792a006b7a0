"""llama-server, built from the llama.cpp that Warmchat itself runs."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import psutil

from tests.benchmarks.material import CONTEXT
from tests.benchmarks.timing import Arrivals
from tests.support import downloads
from warmchat.engine.llama.native import physical_cores

FLAGS = (
    "-DCMAKE_BUILD_TYPE=Release", "-DLLAMA_BUILD_TESTS=OFF", "-DLLAMA_BUILD_EXAMPLES=OFF",
    "-DLLAMA_BUILD_UI=OFF", "-DLLAMA_USE_PREBUILT_UI=OFF", "-DLLAMA_OPENSSL=OFF",
)  # fmt: skip
SETTINGS = "-kvu -b 512 -ub 512 -fa on -ctk f16 -ctv f16 --fit off --cache-reuse 0 --no-context-shift"
STATE = "history.bin"


def build(target="llama-server"):
    source, cmake = downloads.llama_cpp_source(), Path(sys.executable).with_name("cmake")
    folder = source / "build"
    if not (program := folder / "bin" / target).exists():
        subprocess.run([cmake, "-S", source, "-B", folder, *FLAGS], check=True)
        jobs = str(min(os.cpu_count(), 8))
        subprocess.run([cmake, "--build", folder, "--target", target, "-j", jobs], check=True)
    return program


class Peer:
    def __init__(self, model, folder):
        self._model, self._folder, self._process = model, folder, None
        self.state_file = folder / STATE

    def restart(self, slots=1, context=CONTEXT, speculation="none"):
        """Returns once the model is loaded."""
        self.close()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = {
            "-m": self._model, "--host": "127.0.0.1", "--port": port, "--slot-save-path": self._folder,
            "-np": slots, "-c": context, "-t": physical_cores(), "-tb": physical_cores(),
            "--cache-ram": 0,  # its copies would only cost it time here
        }  # fmt: skip
        command = [build(), *SETTINGS.split(), *(str(word) for pair in options.items() for word in pair)]
        command += ["--spec-type", *speculation.split()]
        with (self._folder / "server.log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        self._client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False)
        while self._process.poll() is None:
            with suppress(httpx2.TransportError):
                if self._client.get("/health").is_success:
                    return
            time.sleep(0.1)
        raise RuntimeError((self._folder / "server.log").read_text()[-2000:])

    def close(self):
        if self._process:
            self._client.close()
            self._process.kill()
            self._process.wait()
        self._process = None

    @property
    def resident(self):
        return psutil.Process(self._process.pid).memory_info().rss

    def save(self, history):
        self.reply(history)
        self._client.post("/slots/0?action=save", json={"filename": STATE}).raise_for_status()

    def restore(self, slot=0):
        self._client.post(f"/slots/{slot}?action=restore", json={"filename": STATE}).raise_for_status()

    def reply(self, tokens, length=1, *, temp=0, seed=1, slot=0):
        """It is handed token ids, so it spends nothing on a template or a tokenizer."""
        request = {"prompt": tokens, "n_predict": length, "temperature": temp, "seed": seed, "id_slot": slot}
        arrivals = Arrivals()
        with self._client.stream("POST", "/completion", json=request | {"stream": True}) as response:
            lines = response.raise_for_status().iter_lines()
            for line in (line for line in lines if line.startswith("data: ")):
                if (event := json.loads(line.removeprefix("data: ")))["stop"]:
                    self.reused = event["timings"]["cache_n"]
                else:
                    arrivals.note()
        return arrivals

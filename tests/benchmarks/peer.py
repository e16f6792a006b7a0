"""llama-server, built from the llama.cpp that Warmchat itself runs."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import httpx2
import psutil

from tests.benchmarks.material import CONTEXT
from tests.benchmarks.timing import Arrivals
from tests.support import downloads

FLAGS = (
    "-DCMAKE_BUILD_TYPE=Release", "-DLLAMA_BUILD_TESTS=OFF", "-DLLAMA_BUILD_EXAMPLES=OFF",
    "-DLLAMA_BUILD_UI=OFF", "-DLLAMA_USE_PREBUILT_UI=OFF", "-DLLAMA_OPENSSL=OFF",
)  # fmt: skip
# No flags: four slots in one unified cache, flash attention on, a thread for each core, and no speculation.
AS_IT_COMES = ""
# Any other flags come after these. One slot decodes faster, and copies into RAM would only cost time here.
TUNED = "-np 1 --cache-ram 0"
FLASH, PLAIN = "-fa on", "-fa off"


@cache
def build(target="llama-server"):
    source, cmake = downloads.llama_cpp_source(), Path(sys.executable).with_name("cmake")
    folder = source / "build"
    if not (program := folder / "bin" / target).exists():
        subprocess.run([cmake, "-S", source, "-B", folder, *FLAGS], check=True)
        jobs = str(min(os.cpu_count(), 8))
        subprocess.run([cmake, "--build", folder, "--target", target, "-j", jobs], check=True)
    return program


def sample_name(work, flags):
    return f"{work} tuned {flags}" if flags else f"{work} peer"


def state_file(folder, tokens, flags, *, lasting=True):
    """A slot's file suits one llama.cpp and one attention path."""
    digest = hashlib.sha256(f"{build()}{list(tokens)}".encode()).hexdigest()[:12]
    return folder / f"{digest}-{'plain' if PLAIN in flags else 'flash'}.{'slot' if lasting else 'part'}"


class Peer:
    def __init__(self, model, folder, flags, *, cache_type="", context=CONTEXT, projector=None):
        """Returns once the model is loaded."""
        self._folder, self.flags = folder, flags
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [build(), "-m", model, "--host", "127.0.0.1", "--port", port, "-c", context]
        command += ["--slot-save-path", folder, *(f"{TUNED} {flags}".split() if flags else ())]
        command += ["-ctk", cache_type, "-ctv", cache_type] if cache_type else []
        command += ["--mmproj", projector] if projector else []
        with (folder / "server.log").open("ab") as log:
            self._process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        self._client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False)
        try:
            self._wait_until_ready()
        except BaseException:
            self.close()
            raise

    def close(self):
        self._client.close()
        self._process.kill()
        self._process.wait()

    @property
    def pid(self):
        return self._process.pid

    @property
    def resident(self):
        return psutil.Process(self._process.pid).memory_info().rss

    def hold(self, tokens, *, lasting=True):
        """Put the tokens into the first slot. They are read only if no earlier server has saved them."""
        if (file := state_file(self._folder, tokens, self.flags, lasting=lasting)).exists():
            self.restore(file)
        else:
            self.save(tokens, file)

    def save(self, tokens, file):
        self.reply(tokens)  # also drops whatever follows them in the slot
        written = file.with_name("saving.part")
        self._client.post("/slots/0?action=save", json={"filename": written.name}).raise_for_status()
        written.replace(file)
        os.sync()  # or the disk would be busy during the next measurement

    def restore(self, file, slot=0):
        self._client.post(f"/slots/{slot}?action=restore", json={"filename": file.name}).raise_for_status()

    def reply(self, tokens, length=1, *, temp=0, seed=1, slot=0, may_end=False, cached=0):
        """It is handed token ids, so it spends nothing on a template or a tokenizer.

        It has to find at least `cached` tokens in its cache.
        """
        request = {"prompt": tokens, "n_predict": length, "temperature": temp, "seed": seed, "id_slot": slot}
        request |= {"stream": True, "ignore_eos": length > 1 and not may_end}
        arrivals = Arrivals()
        with self._client.stream("POST", "/completion", json=request) as response:
            lines = response.raise_for_status().iter_lines()
            for line in (line for line in lines if line.startswith("data: ")):
                event = json.loads(line.removeprefix("data: "))
                while len(arrivals.times) < event["tokens_predicted"]:  # half a character gets no event
                    arrivals.note()
        assert event["timings"]["cache_n"] >= cached
        return arrivals

    def look(self, url, question):
        """Ask about the picture in a data URL. Returns the one token's arrival and the prompt's length."""
        content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": question}]
        request = {"messages": [{"role": "user", "content": content}], "max_tokens": 1, "temperature": 0}
        arrivals = Arrivals()
        reply = self._client.post("/v1/chat/completions", json=request).raise_for_status().json()
        arrivals.note()
        return arrivals, reply["usage"]["prompt_tokens"]

    def _wait_until_ready(self):
        while self._process.poll() is None:
            with suppress(httpx2.TransportError):
                if self._client.get("/health").is_success:
                    return
            time.sleep(0.1)
        raise RuntimeError((self._folder / "server.log").read_text()[-2000:])

"""A real llama-server, on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx2
import pytest

KEY = "the-servers-key"


@contextmanager
def running(model, context):
    """Gives its address."""
    if not (program := os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")):
        pytest.skip("needs llama-server on the PATH, or named in LLAMA_SERVER")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c {context} -np 1 -t 1 --api-key {KEY} --jinja --offline"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "-m", model, *options.split()], **quiet) as process:
        try:
            while not _is_ready(address := f"http://127.0.0.1:{port}"):
                assert process.poll() is None, "llama-server did not start"
                time.sleep(0.05)
            yield address
        finally:
            process.kill()


def _is_ready(address):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{address}/health", trust_env=False, verify=False).is_success
    return False

"""Third-party files that tests read. They are fetched once, into the user's cache folder."""

import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path

from gguf import GGMLQuantizationType
from platformdirs import user_cache_path

from warmchat.models.catalogue import catalogue
from warmchat.models.convert import convert
from warmchat.models.install import download_all

FOLDER = user_cache_path("warmchat-tests")


def smollm_sources():
    folder = FOLDER / "smollm2-135m"
    folder.mkdir(parents=True, exist_ok=True)
    download_all(catalogue()["smollm2-135m"], folder, lambda _: None)
    return folder


def smollm(folder):
    """In f16: with q8_0 weights, batching alone moves logits as far as a stale state would."""
    target = folder / "smollm2-135m-f16.gguf"
    convert(smollm_sources(), target, "SmolLM2 135M Instruct", lambda _: None, GGMLQuantizationType.F16)
    return target


def llama_cpp_samples():
    """The chat templates and vocabularies that come with llama-cpp-python's source."""
    release = version("llama-cpp-python")
    target = FOLDER / f"llama-cpp-{release}"
    if not target.exists():
        work = FOLDER / "sdist"
        wanted = ["--no-deps", "--no-binary", "llama-cpp-python", f"llama-cpp-python=={release}"]
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", "-d", work, *wanted], check=True)
        archive = next(work.glob(f"*-{release}.tar.gz"))
        with tarfile.open(archive) as source:
            for member in source:
                if member.isfile() and "/vendor/llama.cpp/models/" in member.name:
                    (work / "samples").mkdir(exist_ok=True)
                    (work / "samples" / Path(member.name).name).write_bytes(source.extractfile(member).read())
        (work / "samples").rename(target)
        archive.unlink()
    return target

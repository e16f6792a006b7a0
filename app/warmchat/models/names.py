"""The names of models, for --model and for display.

A model is identified by its file's path, or by a server's address followed by # and its id on that server.
"""

import re
from pathlib import Path

from warmchat.models import ollama
from warmchat.settings.values import server_of

QUANTISATION = re.compile(
    r"(?<![A-Za-z0-9])((?:UD-)?(?:[IT]?Q\d(?:_[A-Z0-9]{1,3}){1,3}|BF16|FP?16|F32|MXFP4(?:_MOE)?))(?![A-Za-z0-9])",
    re.IGNORECASE,
)
SHARD_SUFFIX = re.compile(r"-\d{5}-of-\d{5}$")


def name_of(model: str | Path) -> str:
    """The name that --model accepts for the model, and that each reply records."""
    if server := server_of(str(model)):
        return server.model.replace("\\", "/").rpartition("/")[2].removesuffix(".gguf") or server.host
    path = Path(model)
    if tags := ollama.names_of(path):
        return tags[0]
    stem = path.stem if path.suffix.lower() == ".gguf" else path.name
    return path.parent.name if stem == "model" and _is_jans(path) else stem


def title(model: str | Path) -> tuple[str, str]:
    """The model's display name, and its quantisation if the name includes one."""
    name = SHARD_SUFFIX.sub("", name_of(model))
    bare = QUANTISATION.sub("", name).replace("-", " ").strip(" ._:")
    return " ".join(bare.replace("_ ", " ").split()) or name, quantisation_in(name)


def quantisation_in(name: str) -> str:
    return "".join(QUANTISATION.findall(name)[-1:]).upper()


def _is_jans(path: Path) -> bool:
    """Whether the file is in one of Jan's model folders, where the folder has the model's name."""
    return any(path.with_name(name).exists() for name in ("model.yml", "model.json"))

"""What each setting is called and what it does, for the panel and for --help."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from warmchat.settings import RANGES

SWITCH = {"auto": "Auto", "on": "On", "off": "Off"}


@dataclass(frozen=True)
class Explanation:
    title: str
    sentence: str
    auto: str = ""  # the word for its automatic value
    choices: Mapping[str, str] = field(default_factory=dict)


EXPLANATIONS = {
    "ctx_size": Explanation("Context size", "How many tokens of the chat the model sees at once.", "Auto"),
    "cache_type_k": Explanation("K cache type", "Keys suffer more from a small type than values do."),
    "cache_type_v": Explanation("V cache type", "Values bear a small type well, given flash attention."),
    "flash_attn": Explanation(
        "Flash attention", "On reads long chats faster, in less memory; off may write faster.", "", SWITCH
    ),
    "parallel": Explanation(
        "Parallel replies", "Auto plans memory for one, and writes up to four while there is room.", "Auto"
    ),
    "memory_ceiling": Explanation(
        "Memory ceiling", "The percentage of available memory that Auto context and GPU layers may take."
    ),
    "threads": Explanation("Threads", "Auto uses all physical cores; more are seldom faster.", "Auto"),
    "n_gpu_layers": Explanation(
        "GPU layers", "Auto puts as many on the GPU as fit under the ceiling.", "Auto"
    ),
    "batch_size": Explanation(
        "Batch size", "Tokens read between looks at other work: Auto is 128, or 512 on a GPU.", "Auto"
    ),
    "ubatch_size": Explanation(
        "Micro-batch size", "Tokens of a batch computed at once; fewer need less working memory.", "Auto"
    ),
    "mmap": Explanation(
        "Map the file (mmap)",
        "Loads faster; Auto maps it unless llama.cpp would copy the weights.",
        "",
        SWITCH,
    ),
    "mlock": Explanation("Lock in memory (mlock)", "Keeps the weights from being swapped out.", "", SWITCH),
    "rope_scaling": Explanation(
        "RoPE scaling",
        "How positions are stretched to reach beyond the training length.",
        choices={"auto": "Model's", "none": "None", "linear": "Linear", "yarn": "YaRN"},
    ),
    "rope_scale": Explanation(
        "RoPE factor", "How far they are stretched, at some cost in quality.", "Model's"
    ),
    "rope_freq_base": Explanation("RoPE base", "Change it only if the model's makers say so.", "Model's"),
    "overflow": Explanation(
        "When the context is full",
        "Whether old turns are dropped or shifted out, or the chat stops.",
        choices={"drop": "Drop oldest turns", "shift": "Shift (approximate)", "stop": "Stop and ask"},
    ),
    "reasoning": Explanation(
        "Reasoning", "Whether the model thinks before it answers, where it has a switch.", "", SWITCH
    ),
    "temp": Explanation("Temperature", "Higher is more varied, and 0 always takes the likeliest token."),
    "top_k": Explanation("Top-k", "Chooses among this many likeliest tokens.", "Off"),
    "top_p": Explanation("Top-p", "Keeps the likeliest tokens that add up to this share."),
    "min_p": Explanation("Min-p", "Drops tokens under this share of the likeliest one's chance."),
    "repeat_penalty": Explanation("Repeat penalty", "Above 1, the last 64 tokens are less likely to recur."),
    "dry_multiplier": Explanation("DRY strength", "Discourages repeated phrases: 0 is off and 0.8 is usual."),
    "dry_base": Explanation("DRY base", "How steeply that penalty grows as a repeat goes on."),
    "dry_allowed_length": Explanation("DRY allowed length", "Repeats of up to this many tokens are free."),
    "seed": Explanation("Seed", "A fixed seed makes the same choices each time.", "Random"),
    "max_tokens": Explanation(
        "Reply length", "The most tokens in a reply, which can be continued.", "No limit"
    ),
    "stop": Explanation("Stop strings", "A reply ends before the first of these that it would write."),
    "spec_type": Explanation(
        "Guess ahead",
        "Speeds up replies that repeat the chat's text, without changing them.",
        choices={"ngram": "On", "none": "Off"},
    ),
}
OTHER_TITLES = {"model": "Model", "chat_template": "Chat template"}


def title(name: str) -> str:
    return OTHER_TITLES.get(name) or EXPLANATIONS[name].title


def shown(name: str, value: Any) -> str:
    """A value as the panel writes it."""
    if name in RANGES:
        if value == RANGES[name].auto:
            return EXPLANATIONS[name].auto
        return str(value) if name == "seed" else f"{value:,.10g}"
    if name == "stop":
        return ", ".join(map(repr, value)) or "None"
    if name == "model":
        return str(value).replace("\\", "/").rpartition("/")[2]
    return EXPLANATIONS[name].choices.get(value, str(value)) if name in EXPLANATIONS else "Custom"


def listed(values: Mapping[str, Any]) -> str:
    return "; ".join(f"{title(name)} {shown(name, value)}" for name, value in values.items())

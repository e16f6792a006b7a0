"""What each setting is called and what it does, for the panel and for --help."""

import re
from collections.abc import Mapping
from typing import Any

from warmchat.base.i18n import later, tr
from warmchat.settings.values import RANGES

SWITCH = {"auto": later("Auto"), "on": later("On"), "off": later("Off")}


class Explanation:
    def __init__(
        self, title: str, sentence: str, auto: str = "", choices: Mapping[str, str] | None = None
    ) -> None:
        """`auto` is the word for its automatic value."""
        self._title, self._sentence, self._auto, self._choices = title, sentence, auto, choices or {}

    @property
    def title(self) -> str:
        return tr(self._title)

    @property
    def sentence(self) -> str:
        return tr(self._sentence)

    @property
    def auto(self) -> str:
        return tr(self._auto)

    def choice(self, value: str) -> str:
        return tr(self._choices[value]) if value in self._choices else value


EXPLANATIONS = {
    "ctx_size": Explanation(
        later("Context size"), later("How many tokens of the chat the model sees at once."), later("Auto")
    ),
    "cache_type_k": Explanation(
        later("K cache type"), later("Keys suffer more from a small type than values do.")
    ),
    "cache_type_v": Explanation(
        later("V cache type"), later("Values bear a small type well, given flash attention.")
    ),
    "flash_attn": Explanation(
        later("Flash attention"),
        later("On reads long chats faster, in less memory; off may write faster."),
        "",
        SWITCH,
    ),
    "parallel": Explanation(
        later("Parallel replies"),
        later("Auto plans memory for one, and writes up to four while there is room."),
        later("Auto"),
    ),
    "memory_ceiling": Explanation(
        later("Memory ceiling"),
        later("The percentage of available memory that Auto context and GPU layers may take."),
    ),
    "threads": Explanation(
        later("Threads"), later("Auto uses all physical cores; more are seldom faster."), later("Auto")
    ),
    "n_gpu_layers": Explanation(
        later("GPU layers"), later("Auto puts as many on the GPU as fit under the ceiling."), later("Auto")
    ),
    "batch_size": Explanation(
        later("Batch size"),
        later("Tokens read between looks at other work: Auto is 128, or 512 on a GPU."),
        later("Auto"),
    ),
    "ubatch_size": Explanation(
        later("Micro-batch size"),
        later("Tokens of a batch computed at once; fewer need less working memory."),
        later("Auto"),
    ),
    "mmap": Explanation(
        later("Map the file (mmap)"),
        later("Loads faster; Auto maps it unless llama.cpp would copy the weights."),
        "",
        SWITCH,
    ),
    "mlock": Explanation(
        later("Lock in memory (mlock)"), later("Keeps the weights from being swapped out."), "", SWITCH
    ),
    "rope_scaling": Explanation(
        later("RoPE scaling"),
        later("How positions are stretched to reach beyond the training length."),
        choices={
            "auto": later("Model's"),
            "none": later("None"),
            "linear": later("Linear"),
            "yarn": later("YaRN"),
        },
    ),
    "rope_scale": Explanation(
        later("RoPE factor"), later("How far they are stretched, at some cost in quality."), later("Model's")
    ),
    "rope_freq_base": Explanation(
        later("RoPE base"), later("Change it only if the model's makers say so."), later("Model's")
    ),
    "overflow": Explanation(
        later("When the context is full"),
        later("Whether old turns are dropped or shifted out, or the chat stops."),
        choices={
            "drop": later("Drop oldest turns"),
            "shift": later("Shift (approximate)"),
            "stop": later("Stop and ask"),
        },
    ),
    "reasoning": Explanation(
        later("Reasoning"),
        later("Whether the model thinks before it answers, where it has a switch."),
        "",
        SWITCH,
    ),
    "temp": Explanation(
        later("Temperature"), later("Higher is more varied, and 0 always takes the likeliest token.")
    ),
    "top_k": Explanation(later("Top-k"), later("Chooses among this many likeliest tokens."), later("Off")),
    "top_p": Explanation(later("Top-p"), later("Keeps the likeliest tokens that add up to this share.")),
    "min_p": Explanation(
        later("Min-p"), later("Drops tokens under this share of the likeliest one's chance.")
    ),
    "repeat_penalty": Explanation(
        later("Repeat penalty"), later("Above 1, the last 64 tokens are less likely to recur.")
    ),
    "dry_multiplier": Explanation(
        later("DRY strength"), later("Discourages repeated phrases: 0 is off and 0.8 is usual.")
    ),
    "dry_base": Explanation(later("DRY base"), later("How steeply that penalty grows as a repeat goes on.")),
    "dry_allowed_length": Explanation(
        later("DRY allowed length"), later("Repeats of up to this many tokens are free.")
    ),
    "seed": Explanation(
        later("Seed"), later("A fixed seed makes the same choices each time."), later("Random")
    ),
    "max_tokens": Explanation(
        later("Reply length"), later("The most tokens in a reply, which can be continued."), later("No limit")
    ),
    "stop": Explanation(
        later("Stop strings"), later("A reply ends before the first of these that it would write.")
    ),
    "spec_type": Explanation(
        later("Guess ahead"),
        later("Speeds up replies that repeat the chat's text, without changing them."),
        choices={"ngram": later("On"), "none": later("Off")},
    ),
}
OTHER_TITLES = {"model": later("Model"), "chat_template": later("Chat template")}


def title(name: str) -> str:
    return tr(OTHER_TITLES[name]) if name in OTHER_TITLES else EXPLANATIONS[name].title


def shown(name: str, value: Any) -> str:
    """A value as the panel writes it."""
    if name in RANGES:
        if value == RANGES[name].auto:
            return EXPLANATIONS[name].auto
        return str(value) if name == "seed" else f"{value:,.10g}"
    if name == "stop":
        return ", ".join(map(repr, value)) or tr("None")
    if name == "model":
        return re.split(r"[/\\]", value)[-1]
    return EXPLANATIONS[name].choice(value) if name in EXPLANATIONS else tr("Custom")


def listed(values: Mapping[str, Any]) -> str:
    return "; ".join(f"{title(name)} {shown(name, value)}" for name, value in values.items())

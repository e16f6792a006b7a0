"""Checks the converter against Transformers, which has to be installed with torch.

python -m tests.benchmarks.against_transformers smollm2-135m [GGUF]...
"""

import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.support import downloads
from tests.support.driver import Driver
from warmchat.models.convert import Kind, convert

QUESTIONS = (
    "What is the capital of France?",
    "Fix this:\n\ndef f(x):\n\treturn  x**2 + 1234567  # café",
    "请用一句话介绍成都。🦙",
    "Don't stop; list three colours, in CAPITALS.   ",
)


def main(name, *others):
    source = downloads.smollm_sources(name)
    tokenizer = AutoTokenizer.from_pretrained(source)
    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    with TemporaryDirectory() as folder:
        convert(source, exact := Path(folder, "f16.gguf"), name, lambda _: None, Kind.F16)
        for number, file in enumerate((exact, *map(Path, others))):
            with closing(Driver(Path(folder, str(number)), file, max_tokens=1)) as driver:
                found = [_compare(driver, tokenizer, model, question) for question in QUESTIONS]
            same_ids, same_top, gaps = zip(*found, strict=True)
            print(
                f"{file.name}: same ids {sum(same_ids)}, same top token {sum(same_top)}, gap {max(gaps):.3f}"
            )


def _compare(driver, tokenizer, model, question):
    ours = driver.start(question, prepare=False)
    ids = tokenizer.apply_chat_template([{"role": "user", "content": question}], add_generation_prompt=True)[
        "input_ids"
    ]
    with torch.no_grad():
        theirs = model(torch.tensor([ids])).logits[0, -1].log_softmax(0).numpy()
    gap = max(abs(theirs[token] - logprob) for token, logprob in ours.logprobs)
    return (
        driver.slot.tokens.text_only()[: ours.stats.prompt_tokens] == ids,
        ours.logprobs[0][0] == np.argmax(theirs),
        gap,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

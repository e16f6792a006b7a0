import pytest

from warmchat.prompt.reasoning import opened_by, split

GPT_OSS = "<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>final<|message|>Yes."
REPLIES = [
    ("assistant\n", "<think>\nHmm.\n</think>\n\nYes.", "Hmm.", "Yes."),
    ("assistant\n<think>\n", "Hmm.\n</think>\n\nYes.", "Hmm.", "Yes."),
    ("assistant\n<think>\n\n</think>\n\n", "Yes.", "", "Yes."),
    ("<|start|>assistant", GPT_OSS, "Hmm.", "Yes."),
    ("<|start|>assistant", "<|channel|>final<|message|>Yes.", "", "Yes."),
    ("<|turn>model\n", "<|channel>thought\nHmm.<channel|>Yes.", "Hmm.", "Yes."),
    ("assistant\n", "<think>Cut short", "Cut short", ""),
    ("assistant\n", "The <think> tag ends at </think>.", "", "The <think> tag ends at </think>."),
    ("assistant\n", "<th", "", "<th"),
]


@pytest.mark.parametrize(("prompt", "reply", "reasoning", "answer"), REPLIES)
def test_reasoning_is_split_from_the_answer_and_no_marker_shows_on_the_way(prompt, reply, reasoning, answer):
    assert split(reply, opened_by(prompt), finished=True) == (reasoning, answer)
    for length in range(len(reply)):
        so_far = split(reply[:length], opened_by(prompt), finished=False)
        assert reasoning.startswith(so_far[0])
        assert answer.startswith(so_far[1])

"""Images in all three protocols, with the official clients."""

import openai
import pytest

from tests.support.driver import distance
from tests.support.pictures import data_url


def for_chat(url):
    content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What is it?"}]
    return {"role": "user", "content": content}


def for_anthropic(seed=0):
    source = {"type": "base64", "media_type": "image/png", "data": data_url(seed).partition(",")[2]}
    return {"type": "image", "source": source}


def test_the_protocols_give_one_prompt_and_its_picture_is_encoded_once(serve, seeing, encodings):
    api = serve(seeing["mrope"], max_tokens=4)
    options = {"logprobs": True, "top_logprobs": 5}
    first = api.chat(for_chat(data_url()), **options)
    content = [
        {"type": "input_image", "image_url": data_url()},
        {"type": "input_text", "text": "What is it?"},
    ]
    second = api.openai.responses.create(model="local", input=[{"role": "user", "content": content}])
    messages = [{"role": "user", "content": [for_anthropic(), {"type": "text", "text": "What is it?"}]}]
    third = api.anthropic.messages.create(model="local", messages=messages, max_tokens=4)
    length = first.usage.prompt_tokens
    assert first.choices[0].message.content == second.output_text == third.content[0].text
    assert second.usage.input_tokens_details.cached_tokens >= length - 1 > 48
    assert third.usage.cache_read_input_tokens >= length - 1
    assert api.anthropic.messages.count_tokens(model="local", messages=messages).input_tokens == length
    assert encodings["chunks"] == 1

    def logprobs(reply):
        return [(each.token, each.logprob) for each in reply.choices[0].logprobs.content[0].top_logprobs]

    assert distance(logprobs(first), logprobs(api.chat(for_chat(data_url(1)), **options))) > 0.05


def test_a_tools_picture_reaches_the_model(serve, seeing, encodings):
    calls = [{"type": "tool_use", "id": name, "name": "look", "input": {}} for name in "ab"]
    results = [
        {"type": "tool_result", "tool_use_id": name, "content": [for_anthropic(seed)]}
        for seed, name in enumerate("ab")
    ]
    turns = zip(("user", "assistant", "user"), ("Look.", calls, results), strict=True)
    messages = [{"role": role, "content": content} for role, content in turns]
    serve(seeing["mrope"]).anthropic.messages.create(model="local", messages=messages, max_tokens=1)
    assert encodings["chunks"] == 2


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://127.0.0.1:9/a.png", "fetches no address"),
        ("file:///a.png", "data URL"),
        (data_url()[:300], "damaged"),
    ],
    ids=["address", "file", "cut off"],
)
def test_a_bad_image_is_refused_with_its_field(api, url, cause):
    with pytest.raises(openai.BadRequestError, match=rf"messages\[0\]\.content\[0\].*{cause}"):
        api.chat(for_chat(url))


def test_a_model_that_cannot_see_refuses(api):
    with pytest.raises(openai.BadRequestError, match="tiny-plain cannot see images"):
        api.chat(for_chat(data_url()))

"""What speculative decoding gains or costs Warmchat. Both sides of a comparison get the same seeds."""

from tests.benchmarks.generating import REPLY, ROUNDS
from tests.benchmarks.material import CODE, STORY, TEMP, TINY, model_file

DRAFTED_REPLY, DRAFTED_ROUNDS = 96, 2


def speculation(bench):
    """Prose, where n-gram lookup finds little. A regeneration also drafts from the earlier versions."""
    ours, questions = bench.ours, {}
    for spec_type in ("ngram", "none"):
        ours.send(bench.warm_chat(spec_type=spec_type, max_tokens=REPLY, temp=TEMP, seed=2000), STORY)
        questions[spec_type] = ours.turn.question
    for seed in bench.rounds(ROUNDS):
        for spec_type in bench.in_turn(questions, seed):
            chat_id = bench.warm_chat(spec_type=spec_type)
            yield f"first reply {spec_type}", ours.write(chat_id, STORY, REPLY, seed=seed).speed
        for spec_type, question in bench.in_turn(questions.items(), seed):
            reply = ours.answer(lambda asked=question: asked, changes={"seed": 1000 + seed})
            if len(reply.times) == REPLY:  # one that ended early shows no steady speed
                yield f"regenerated {spec_type}", reply.speed


def drafting(bench):
    """A draft model against the defaults, whose n-gram lookup also has some tokens accepted."""
    drafts = {"drafted": str(model_file(TINY)), "undrafted": ""}
    bench.ours.write(bench.warm_chat(model_draft=drafts["drafted"]), STORY, 8)  # the draft reads the history
    for seed in bench.rounds(DRAFTED_ROUNDS):
        for work, message in (("prose", STORY), ("code", CODE)):
            for name, draft in bench.in_turn(drafts.items(), seed):
                reply = bench.ours.write(
                    bench.warm_chat(model_draft=draft), message, DRAFTED_REPLY, seed=seed
                )
                yield f"{name} {work}", reply.speed
                yield f"{name} {work} accepted", reply.guessed / len(reply.times) * 100

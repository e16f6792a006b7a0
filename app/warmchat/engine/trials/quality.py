"""The quality check: how each KV cache type affects this model's predictions, answers and speed."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import reduce
from statistics import fmean

import numpy as np

from warmchat.base.errors import WarmchatError
from warmchat.base.progress import Progress, Stage
from warmchat.cache.tokens import Tokens, common_length
from warmchat.engine.llama.context import Logits
from warmchat.engine.llama.sampler import Sampler, log_softmax
from warmchat.engine.slots.pace import SMALLEST_TILED
from warmchat.engine.steps import Steps
from warmchat.engine.trial_results import Answer, Compared, Speed, TypeResult
from warmchat.engine.trials import exam, speed
from warmchat.engine.trials.trial_slot import TrialContext, TrialSlot
from warmchat.models.setting_checks import cache_type_problem
from warmchat.prompt.vocabulary import spell
from warmchat.settings.values import MAIN_TYPES, Settings

TEXT_TOKENS, REPLY_TOKENS, CONTEXT = 1000, 500, 2048
SPEED_ROUNDS = 2
PHRASE = 4
STORY = Settings(seed=1)  # the usual sampling: at temperature 0 small models loop whatever their cache
# Each part's rough share of the total time, for the progress bar.
TEXT_SHARE, QUESTIONS_SHARE, REPLY_SHARE, SPEED_SHARE = 0.25, 0.15, 0.4, 0.2

Differences = list[tuple[float, bool]]  # per position: the KL divergence, and whether the top tokens agree
Advance = Callable[[float], None]


class QualityCheck:
    """Runs the same text, questions and long reply with each cache type, and compares them with f16."""

    def __init__(self, trial: TrialContext, settings: Settings, text: str) -> None:
        self._trial, self._vocabulary, self._done = trial, trial.model.vocabulary, 0.0
        self._types = _types_to_try(trial, settings)
        self._text = self._first_part(text)

    def run(self) -> Steps[Compared]:
        trial = self._trial
        asked = [exam.prompt(trial.builder, self._text, each.text, each.lead) for each in exam.QUESTIONS]
        story = exam.prompt(trial.builder, self._text, exam.LONG_REPLY)
        shared = reduce(lambda known, other: known[: common_length(known, other)], asked, story)
        answers, repetitions = [], []
        with ExitStack() as stack:
            length = max(map(len, (story, *asked))) + REPLY_TOKENS
            trial_slots = [
                stack.enter_context(closing(TrialSlot(trial, each, length))) for each in self._types
            ]
            differences = yield from compare(
                trial_slots, shared, lambda part: self._advance(TEXT_SHARE * part)
            )
            for trial_slot in trial_slots:
                answers.append((yield from self._answers(trial_slot, asked)))
                repetitions.append((yield from self._repetition(trial_slot, story)))
        depth = speed.usable_depth(trial, self._types[0], CONTEXT)
        speeds = yield from self._speeds(depth)
        found = zip(self._types, differences, answers, repetitions, speeds, strict=True)
        return Compared(tuple(_result(*each) for each in found), depth)

    def _first_part(self, text: str) -> str:
        tokens = self._vocabulary.tokenize(text[: TEXT_TOKENS * 16])
        if len(tokens) < TEXT_TOKENS:
            raise WarmchatError(
                "This chat has {:,} tokens and the check needs {:,}; choose a longer chat, or the built-in "
                "text.",
                len(tokens),
                TEXT_TOKENS,
            )
        return spell(self._vocabulary, tokens[:TEXT_TOKENS]).decode(errors="ignore")

    def _answers(self, trial_slot: TrialSlot, prompts: Sequence[list[int]]) -> Steps[tuple[Answer, ...]]:
        answers, start = [], len(trial_slot.slot.tokens)
        for question, prompt in zip(exam.QUESTIONS, prompts, strict=True):
            if not trial_slot.slot.rules.can_rewind_anywhere:
                trial_slot.slot.checkpoint()
            reply = [int((yield from trial_slot.read(prompt[start:])).argmax())]
            most = len(self._vocabulary.tokenize(question.answer)) + 3
            wanted = _non_space(question.answer.encode())
            while not (right := wanted in _non_space(spell(self._vocabulary, reply))) and len(reply) < most:
                reply.append(int((yield from trial_slot.read(reply[-1:])).argmax()))
            answers.append(Answer(question.task, right))
            if not trial_slot.slot.rewind(start):
                raise WarmchatError("llama.cpp could not go back to the text for the next question.")
            self._advance(QUESTIONS_SHARE / len(prompts) / len(self._types))
        return tuple(answers)

    def _repetition(self, trial_slot: TrialSlot, prompt: list[int]) -> Steps[float]:
        reply: list[int] = []
        with closing(Sampler(self._vocabulary, STORY, prompt)) as sampler:
            while len(reply) < REPLY_TOKENS:
                logits = yield from trial_slot.read(reply[-1:] or prompt[len(trial_slot.slot.tokens) :])
                while self._vocabulary.ends_reply(token := sampler.sample(logits)):
                    logits[token] = -np.inf
                reply.append(token)
                self._advance(REPLY_SHARE / REPLY_TOKENS / len(self._types))
        return repetition(reply)

    def _speeds(self, depth: int) -> Steps[list[Speed]]:
        samples: list[list[Speed]] = [[] for _ in self._types]
        for settings, found in list(zip(self._types, samples, strict=True)) * SPEED_ROUNDS:
            found.append((yield from speed.measure(self._trial, settings, depth)))
            self._advance(SPEED_SHARE / SPEED_ROUNDS / len(self._types))
        return [Speed(fmean(s.prefill for s in each), fmean(s.generation for s in each)) for each in samples]

    def _advance(self, share: float) -> None:
        before, self._done = self._done, self._done + share * 100
        if int(self._done) > int(before) or not before:
            self._trial.report(Progress(Stage.COMPARING, min(int(self._done), 100), 100))


def compare(trial_slots: Sequence[TrialSlot], tokens: Tokens, advance: Advance) -> Steps[list[Differences]]:
    """Compare each slot's logits with the first slot's. They decode in step, so no logits have to be kept."""
    found: list[Differences] = [[] for _ in trial_slots]
    for start in range(0, len(tokens), SMALLEST_TILED):
        part, reference = tokens[start : start + SMALLEST_TILED], None
        for trial_slot, differences in zip(trial_slots, found, strict=True):
            rows = yield from trial_slot.decode(part, len(part))
            reference = reference or rows
            differences += map(_difference, reference, rows)
            advance(len(part) / len(tokens) / len(trial_slots))
    return found


def repetition(tokens: Tokens) -> float:
    """The share of four-token phrases that repeat an earlier one."""
    phrases = [tuple(tokens[at : at + PHRASE]) for at in range(len(tokens) - PHRASE + 1)]
    return 1 - len(set(phrases)) / len(phrases)


def _difference(reference: Logits, other: Logits) -> tuple[float, bool]:
    if reference is other:
        return 0.0, True
    expected, got = log_softmax(reference), log_softmax(other)
    possible = np.isfinite(expected)
    divergence = float((np.exp(expected[possible]) * (expected[possible] - got[possible])).sum())
    agrees = bool(reference.argmax() == other.argmax())
    return max(divergence, 0.0) if np.isfinite(divergence) else 100.0, agrees


def _non_space(text: bytes) -> bytes:
    return b"".join(text.split())


def _types_to_try(trial: TrialContext, settings: Settings) -> list[Settings]:
    header = trial.model.header
    if not trial.shape.caches:
        raise WarmchatError("This model has no KV cache, so the cache type changes nothing.")
    if 0 < settings.reach(header.trained_length) < CONTEXT:
        raise WarmchatError("The check needs a model trained for at least {:,} tokens.", CONTEXT)
    offered = dict.fromkeys((*map(settings.with_type, MAIN_TYPES), settings))
    usable = [each for each in offered if not cache_type_problem(header, trial.shape, each)]
    if len(usable) < 2:
        raise WarmchatError(cache_type_problem(header, trial.shape, settings.with_type("q8_0")))
    return usable


def _result(
    settings: Settings, differences: Differences, answers: tuple[Answer, ...], repeated: float, pace: Speed
) -> TypeResult:
    divergences, agreements = zip(*differences, strict=True)
    types = (settings.cache_type_k, settings.cache_type_v)
    return TypeResult(*types, divergences, agreements, answers, repeated, pace)

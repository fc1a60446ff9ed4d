"""Trains the instruction reader, on text alone."""

import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import torch
from torch.nn import functional

from predimem.planner.instruction_reader import RESERVED, InstructionReader, ReaderNetwork, Taught
from predimem.training.corpus import Meter
from predimem.training.instruction_examples import InstructionExamples
from predimem.training.paraphrases import Paraphrases

BATCH = 64
STEPS_EACH = 50  # for each instruction, and for a few more that stand for what is none
LEARNING_RATE = 1e-2
_SPARE, _LEAST_SEEN = 4, 3


def train_reader(
    taught: Mapping[str, Sequence[str]],
    subtasks: Collection[str],
    meter: Meter,
    *,
    base: InstructionReader | None = None,
    most_steps: int = 1 << 30,
) -> InstructionReader:
    """Args:
    taught: Each instruction, with the user's own paraphrases of it.
    base: A reader that goes on learning, and keeps its instructions.
    """
    known = base.taught.paraphrases if base else {}
    both = known | {text: tuple(dict.fromkeys((*known.get(text, ()), *own))) for text, own in taught.items()}
    new = {text for text, own in both.items() if known.get(text) != own}
    if base and not new:
        return base
    steps = min(STEPS_EACH * (len(new) + _SPARE), most_steps)
    examples, drawn = InstructionExamples(list(both), Paraphrases(both, subtasks), subtasks, new), []
    for step in range(steps):
        drawn += [examples.draw() for _ in range(BATCH)]
        meter("varying instructions", step + 1, steps, "")
    seen = Counter(word for words, _ in drawn for word in words)
    common = sorted(word for word, count in seen.items() if count >= _LEAST_SEEN)
    vocabulary = tuple(dict.fromkeys((*(base.taught.vocabulary if base else RESERVED), *common)))
    about = Taught(paraphrases=both, vocabulary=vocabulary)
    about = about.model_copy(update={"width": base.taught.width}) if base else about
    with torch.random.fork_rng(devices=()):
        torch.manual_seed(0)
        reader = InstructionReader(about, ReaderNetwork(about))
    for name, old in base.network.state_dict().items() if base else ():
        reader.network.state_dict()[name][: len(old)] = old
    _fit(reader, drawn, LEARNING_RATE / (4 if base else 1), meter)
    return reader


def _fit(reader: InstructionReader, drawn: list[tuple[list[str], int]], rate: float, meter: Meter) -> None:
    # A batch of like lengths needs little padding. Of one length, it would hold few instructions.
    rng, network = random.Random(0), reader.network
    drawn.sort(key=lambda example: len(example[0]) + 8 * rng.random())
    batches = [drawn[start : start + BATCH] for start in range(0, len(drawn), BATCH)]
    rng.shuffle(batches)
    optimizer, average = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), weight_decay=0.05, fused=True), 0.0
    for step, batch in enumerate(batches):
        length = max(len(words) for words, _ in batch)
        ids = torch.tensor([reader.ids(words) + [0] * (length - len(words)) for words, _ in batch])
        loss = functional.cross_entropy(network(ids), torch.tensor([label for _, label in batch]))
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 20, 1 - step / len(batches))
        optimizer.step()
        optimizer.zero_grad()
        average += (loss.item() - average) * max(0.02, 1 / (step + 1))
        meter("instruction reader", step + 1, len(batches), f"loss {average:.3f}")

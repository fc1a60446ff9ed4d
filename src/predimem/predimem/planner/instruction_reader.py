"""Says which of a planner's taught instructions a text means, or that it means none.

A small language model has seen too little text to know a rewording from another order. So this network, which trains on
text alone and so sees far more of it, reads the user's words, and the language model gets those that it was taught.
"""

import difflib
import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

import safetensors.torch
import torch
from pydantic import Field
from torch import Tensor, nn

from predimem.core.config import Config, validate
from predimem.core.errors import InputError
from predimem.core.files import write_atomically
from predimem.planner.checkpoint import Checkpoint
from predimem.planner.words import words_of

ANY_NUMBER = "987654321"  # in a taught instruction, for a number that the planner only copies into a note
PADDING, UNKNOWN, OTHER_NUMBER = RESERVED = ("", "?", "#")  # the first words of a vocabulary
SURE = 0.5  # the least probability of a reading
_TYPO = 0.8  # how alike a misspelt word is to the right one, at least


class Taught(Config):
    version: Literal[1] = 1
    paraphrases: dict[str, tuple[str, ...]] = Field(min_length=1)  # by each taught instruction, the user's own
    vocabulary: tuple[str, ...]
    retold: dict[str, str] = Field(default_factory=dict)  # taught instructions, by `digest_of` the data's own words
    width: int = Field(default=96, ge=2, le=1024)


class ReaderNetwork(nn.Module):
    """From (batch, words) to logits: of no instruction, and then of each."""

    def __init__(self, taught: Taught) -> None:
        super().__init__()
        self.words = nn.Embedding(len(taught.vocabulary), taught.width // 2, padding_idx=0)
        self.context = nn.LSTM(taught.width // 2, taught.width, batch_first=True, bidirectional=True)
        self.meanings = nn.Linear(2 * taught.width, 1 + len(taught.paraphrases))

    def forward(self, ids: Tensor) -> Tensor:
        states, _ = self.context(self.words(ids))
        logits: Tensor = self.meanings(4 * states.amax(1))
        return logits


class InstructionReader:
    def __init__(self, taught: Taught, network: ReaderNetwork) -> None:
        self.taught, self.network = taught, network
        self._instructions = {text: words_of(text) for text in taught.paraphrases}
        self._ids = {word: index for index, word in enumerate(taught.vocabulary)}
        self.read = lru_cache(maxsize=256)(self._read)

    @classmethod
    def load(cls, path: Path) -> "InstructionReader":
        try:
            with safetensors.safe_open(path, "numpy") as file:
                taught = validate(Taught, json.loads(file.metadata()["taught"]), f"the file {path}")
            with torch.random.fork_rng(devices=()):
                network = ReaderNetwork(taught)
            network.load_state_dict(safetensors.torch.load_file(path))
        except (safetensors.SafetensorError, OSError, KeyError, RuntimeError, TypeError, json.JSONDecodeError):
            raise InputError(f"{path} is truncated or damaged; copy it again, or train it again") from None
        return cls(taught, network)

    def save(self, path: Path) -> None:
        weights = {name: each.half() for name, each in self.network.state_dict().items()}
        write_atomically(path, safetensors.torch.save(weights, {"taught": self.taught.model_dump_json()}))

    def nearest(self, text: str) -> str:
        """The likeliest taught instruction, however unlikely."""
        words = words_of(text)
        instruction, _ = self._likeliest(words)
        return self._filled(instruction, words) or instruction.replace(ANY_NUMBER, "N")

    def ids(self, words: Sequence[str]) -> list[int]:
        return [self._ids.get(word) or self._ids[OTHER_NUMBER if word[0].isdigit() else UNKNOWN] for word in words]

    def _read(self, text: str) -> str | None:
        """The taught instruction that it means, if any."""
        if text in self._instructions:
            return text
        if retold := self.taught.retold.get(digest_of(text)):
            return retold
        words = words_of(text)
        for filled in (self._filled(each, words) for each, own in self._instructions.items() if len(own) == len(words)):
            if filled and words_of(filled) == words:
                return filled
        instruction, probability = self._likeliest(words)
        return self._filled(instruction, words) if words and probability >= SURE else None

    @torch.inference_mode()
    def _likeliest(self, words: Sequence[str]) -> tuple[str, float]:
        ids = self.ids([self._respelt(word) for word in words] or [UNKNOWN])
        probability, index = self.network(torch.tensor([ids]))[0].softmax(0)[1:].max(0)
        return list(self._instructions)[int(index)], float(probability)

    def _respelt(self, word: str) -> str:
        if word in self._ids or word[0].isdigit():
            return word
        known = [each for each in self._ids if each[:1] == word[0]]
        turned = (each for each in known if sorted(each) == sorted(word))
        return next(turned, None) or (difflib.get_close_matches(word, known, 1, _TYPO) or [word])[0]

    def _filled(self, instruction: str, words: Sequence[str]) -> str | None:
        """With the text's numbers, in their order. Those are its largest, since `the one` is a number too."""
        own = self._instructions[instruction]
        if not (wanted := own.count(ANY_NUMBER)):
            return instruction
        given = [word for word in words if word.isascii() and word.isdigit()]
        spare = list((Counter(given) - Counter(word for word in own if word != ANY_NUMBER)).elements())
        if len(spare) < wanted:
            return None
        numbers = iter(sorted(sorted(spare, key=float)[-wanted:], key=given.index))
        return re.sub(ANY_NUMBER, lambda _: next(numbers), instruction)


def digest_of(text: str) -> str:
    """It stands for a text that a checkpoint may not hold."""
    return hashlib.sha256(" ".join(words_of(text)).encode()).hexdigest()[:16]


def find_reader(checkpoint: Checkpoint) -> InstructionReader | None:
    return InstructionReader.load(checkpoint.reader) if checkpoint.reader else None

"""The other ways to say a taught instruction: the user's own paraphrases, and those that are shipped."""

import random
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator

from predimem.core.config import Config, read_config
from predimem.core.notes import split_change
from predimem.planner.instruction_reader import ANY_NUMBER
from predimem.planner.note_format import NUMBER
from predimem.planner.words import NUMBER_WORDS, plain_words, stem, words_of
from predimem.training.corpus import CorpusEpisode

SPELLINGS = 24  # that are drawn of a paraphrase with alternatives
_FOLDER = Path(__file__).parent / "english"
_EITHER = re.compile(r"\(([^()]*\|[^()]*)\)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")

Words = tuple[str, ...]
_Listed = Annotated[tuple[str, ...], BeforeValidator(lambda line: line.split(", "))]


class Thesaurus(Config):
    version: Literal[1] = 1
    synonyms: tuple[_Listed, ...]
    kinds: tuple[_Listed, ...]
    grammar: _Listed
    openings: tuple[_Listed, ...]
    closings: tuple[_Listed, ...]
    negations: _Listed
    twists: _Listed
    other_verbs: _Listed
    unrelated: tuple[str, ...]


class _Shipped(Config):
    version: Literal[1] = 1
    paraphrases: dict[str, tuple[str, ...]]


@cache
def thesaurus() -> Thesaurus:
    return read_config(Thesaurus, _FOLDER / "thesaurus.yaml", "the file")


@cache
def shipped_paraphrases() -> dict[str, tuple[str, ...]]:
    return read_config(_Shipped, _FOLDER / "paraphrases.yaml", "the file").paraphrases


def taught_instructions(clips: Iterable[CorpusEpisode], own: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Each with the user's `own` paraphrases. A number that the episode copies into a note may be any other."""
    written, taught = {words_of(key): texts for key, texts in own.items()}, dict[str, list[str]]()
    for clip in clips:
        noted = {split_change(change)[1] for _, change in clip.notes}
        for text in (clip.instruction_at(span.start) for span in clip.spans if (clip.subtasks[span] >= 0).any()):
            free = noted.intersection(NUMBER.findall(text))
            texts = taught.setdefault(_freed(text, free), [])
            texts += (
                each for each in (_freed(one, free) for one in written.get(words_of(text), ())) if each not in texts
            )
    return dict(sorted(taught.items()))


def _freed(text: str, numbers: Collection[str]) -> str:
    return NUMBER.sub(lambda number: ANY_NUMBER if number[0] in numbers else number[0], text)


def spellings(text: str, count: int = SPELLINGS) -> list[str]:
    """Some ways to choose in each `(this|that)`."""
    rng = random.Random(text)

    def spelt(left: str) -> str:
        while (chosen := _EITHER.sub(lambda either: rng.choice(either[1].split("|")), left)) != left:
            left = chosen
        return left

    return list(dict.fromkeys(spelt(text) for _ in range(count)))


class Paraphrases:
    """Args:
    own: The user's, by instruction.
    subtasks: They name the things that matter.
    """

    def __init__(self, own: Mapping[str, Sequence[str]], subtasks: Collection[str]) -> None:
        self._written = [(plain_words(key), texts) for key, texts in (*own.items(), *shipped_paraphrases().items())]
        self._subtasks = subtasks
        self._spelt = cache(lambda text: tuple(map(plain_words, spellings(text))))
        self.of = cache(self._of)

    @cached_property
    def kinds(self) -> dict[str, Words]:
        """By stem, the others that give another meaning in its place. Numbers are not listed."""
        kinds = [[stem(word) for word in kind] for kind in thesaurus().kinds]
        known = {word for kind in kinds for word in kind} | set(map(stem, thesaurus().grammar))
        things = sorted({word for text in self._subtasks for word in words_of(text)[1:] if word.isalpha()} - known)
        alike = [{stem(word) for word in line} for line in thesaurus().synonyms]
        others: dict[str, Words] = {}
        for kind, choices in (*zip(kinds, kinds, strict=True), (things, things + kinds[0])):
            for word in kind:
                same = {word}.union(*(line for line in alike if word in line))
                others[word] = others.get(word, ()) + tuple(other for other in choices if other not in same)
        return others

    def vary(self, instruction: str, rng: random.Random) -> str:
        """As somebody else might type it, for a model that knows the language."""
        text = " ".join(rng.choice(rng.choice(self.of(instruction))))
        if rng.random() < 0.7:
            text = re.sub(r"\b([12]) times\b", lambda n: rng.choice([n[0], ("once", "twice")[n[1] == "2"]]), text)
            text = re.sub(r"\b1?[0-9]\b", lambda number: NUMBER_WORDS[int(number[0])], text)
        text = re.sub(r"\b(1|one) times\b", r"\1 time", text)
        return rng.choice([str.capitalize] * 4 + [str.lower, str.upper])(text) + rng.choice([".", ".", "", "!"])

    def _of(self, instruction: str) -> list[Sequence[Words]]:
        """For each paraphrase, its spellings as plain words. The instruction itself is the first."""
        own = plain_words(instruction)
        found: list[Sequence[Words]] = [[own]]
        for key, texts in self._written:
            if (changes := self._changes(key, own)) is not None:
                found += filter(None, ([*self._changed(text, changes)] for text in texts))
        sentences = _SENTENCE_END.split(instruction)
        if len(found) == 1 and len(sentences) > 1:
            rng, parts = random.Random(instruction), [self.of(sentence) for sentence in sentences]
            joined = (sum((rng.choice(rng.choice(part)) for part in parts), ()) for _ in range(4 * SPELLINGS))
            found += [[words] for words in dict.fromkeys(joined) if words != own]
        return found

    def _changed(self, text: str, changes: Mapping[str, str]) -> Iterator[Words]:
        """One that has its own word for what changes cannot be changed with it."""
        for words in self._spelt(text):
            if words and changes.keys() <= set(words):
                yield tuple(changes.get(word, word) for word in words)

    def _changes(self, key: Words, own: Words) -> dict[str, str] | None:
        """What turns the one into the other, if they differ only in things and numbers."""
        if len(key) != len(own):
            return None
        changes = {old: new for old, new in zip(key, own, strict=True) if old != new}
        akin = (stem(new) in self.kinds.get(stem(old), ()) or (old + new).isdigit() for old, new in changes.items())
        return changes if all(akin) and tuple(changes.get(word, word) for word in key) == own else None

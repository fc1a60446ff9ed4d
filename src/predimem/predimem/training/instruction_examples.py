"""Texts for the instruction reader to learn from: rewordings that keep a meaning, and rewordings that change it."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate, chain

from predimem.planner.instruction_reader import ANY_NUMBER, OTHER_NUMBER, UNKNOWN
from predimem.planner.words import stem, words_of
from predimem.training.paraphrases import Paraphrases, Words, spellings, thesaurus

NONE = 0  # the label of a text that means no taught instruction; theirs count from 1
CHANGED = 0.45  # the share of examples whose meaning is changed
_NUMBERS = (*map(str, (1, 1, 2, 2, 3, 3, 4, 4, 5, *range(13))), OTHER_NUMBER, OTHER_NUMBER)


class InstructionExamples:
    """Args:
    favoured: Those of the instructions that get half of the examples.
    """

    def __init__(
        self,
        instructions: Sequence[str],
        paraphrases: Paraphrases,
        subtasks: Collection[str],
        favoured: Collection[str],
    ) -> None:
        self._rng, self._kinds, english = random.Random(0), paraphrases.kinds, thesaurus()
        self._own = list(map(words_of, instructions))
        self._forms = [
            [[tuple(map(stem, words)) for words in each] for each in paraphrases.of(i)] for i in instructions
        ]
        self._labels = {words: n for n, forms in enumerate(self._forms, 1) for words in chain(*forms)}
        self._labels |= {words: n for n, words in enumerate(self._own, 1)}
        self._used = [{word for words in chain(*forms) for word in words} for forms in self._forms]
        # A long instruction has more ways to be said, and to be changed.
        sizes = [(len(words) + 1, text in favoured) for words, text in zip(self._own, instructions, strict=True)]
        totals = [sum(size for size, kind in sizes if kind == wanted) for wanted in (False, True)]
        self._chances = list(accumulate(size / totals[kind] for size, kind in sizes))
        self._subtasks = [words for words in map(words_of, subtasks) if len(words) > 1]
        self._verbs = {words[0] for words in (*self._subtasks, *self._own) if words} - self._kinds.keys()
        self._openings, self._closings = (_spelt(chain(*lines)) for lines in (english.openings, english.closings))
        self._negations, self._other_verbs = _spelt(english.negations), _spelt(english.other_verbs)
        self._unrelated, self._twists = _spelt(english.unrelated), _spelt(english.twists)
        self._synonyms: dict[str, list[tuple[Words, list[Words]]]] = defaultdict(list)
        for line in map(_spelt, english.synonyms):
            for phrase in line:
                self._synonyms[phrase[0]].append((phrase, line))
        telling = {*self._kinds, *chain(*self._negations), "no", "noth", "back", "after", "befor"}
        plain = chain(*(sorted(used) for used in self._used), *self._openings, *self._closings)
        self._plain = [word for word in plain if word.isalpha() and word not in telling]
        self._telling = telling

    def draw(self) -> tuple[list[str], int]:
        """Words as `words_of` gives them, and their label."""
        rng = self._rng
        (index,) = rng.choices(range(len(self._own)), cum_weights=self._chances)
        words, label = rng.choice(rng.choice(self._forms[index])), index + 1
        if rng.random() < 0.25:
            words = self._own[index]
        if rng.random() < CHANGED:
            changes = (self._exchanged, self._negated, self._twisted, self._cut, self._extended, self._other)
            words, label = rng.choices(changes, (12, 1.5, 2, 1.5, 1.5, 2))[0](words, index) or (words, label)
            label = self._labels.get(words, label)
        return self._retyped(words), label

    def _exchanged(self, words: Words, index: int) -> tuple[Words, int] | None:
        """Another count, thing or order. That is another taught instruction, or none."""
        rng, own = self._rng, self._own[index]
        telling = [word for word in words if word in own and word != ANY_NUMBER and self._others(word)]
        if not telling:
            return None
        old = rng.choice(telling)
        beside = [word for word in telling if word != old and word in self._others(old)]
        if beside and rng.random() < 0.5:
            new = rng.choice(beside)
            changes = {old: new, new: old}
            if _is_pair(own, old, new) or _is_pair(own, new, old):
                return None
        else:
            changes = {old: UNKNOWN if old.isalpha() and rng.random() < 0.2 else rng.choice(self._others(old))}
        meant, said = (tuple(changes.get(word, word) for word in each) for each in (own, words))
        if words.count(old) > 1 and words == own and rng.random() < 0.4:
            at = rng.choice([at for at, word in enumerate(words) if word == old])
            meant = said = (*words[:at], changes[old], *words[at + 1 :])
        return said, self._labels.get(meant, NONE)

    def _others(self, word: str) -> Sequence[str]:
        return _NUMBERS if word.isdigit() else self._kinds.get(word, ())

    def _negated(self, words: Words, _: int) -> tuple[Words, int]:
        """Forbidden, or with another verb."""
        rng, verbs = self._rng, [at for at, word in enumerate(words) if word in self._verbs]
        at = rng.choice([*verbs[:1], *verbs]) if verbs else 0
        if verbs and rng.random() < 0.3:
            return (*words[:at], *rng.choice(self._other_verbs), *words[at + 1 :]), NONE
        at = at if rng.random() < 0.6 else 0
        return (*words[:at], *rng.choice(self._negations), *words[at:]), NONE

    def _twisted(self, words: Words, index: int) -> tuple[Words, int] | None:
        """With a few words that turn it round, unless its own wordings have them."""
        rng, at = self._rng, self._rng.randrange(len(words) + 1)
        twist = rng.choice(self._twists) if rng.random() < 0.4 else ("not",)
        if len(twist) > 1:
            words, at = words[: len(words) - rng.randrange(4)], len(words)
        return None if set(twist) <= self._used[index] else ((*words[:at], *twist, *words[at:]), NONE)

    def _cut(self, words: Words, index: int) -> tuple[Words, int] | None:
        """A part that leaves much out."""
        size = self._rng.randint(1, max(1, len(words) // 2))
        part = words[:size] if self._rng.random() < 0.7 else words[-size:]
        lost = {word for word in words if word in self._own[index] and self._others(word)} - set(part)
        return (part, NONE) if len(lost) > 1 else None

    def _extended(self, words: Words, index: int) -> tuple[Words, int] | None:
        """With one more thing to do, perhaps in place of its end."""
        more = self._rng.choice(self._rng.choice([self._subtasks or self._unrelated, self._unrelated]))
        if not any(word in self._kinds and word not in self._used[index] for word in more):
            return None
        if self._rng.random() < 0.3:
            words = words[: self._rng.randint(len(words) // 2, len(words))]
        return ((*words, "then", *more) if self._rng.random() < 0.7 else (*more, "then", *words)), NONE

    def _other(self, *_: object) -> tuple[Words, int]:
        rng = self._rng
        if (kind := rng.random()) < 0.25:
            pool = rng.choice([self._plain, [UNKNOWN]])
            return tuple(rng.choice([rng.choice(pool), UNKNOWN]) for _ in range(rng.randint(1, 14))), NONE
        return rng.choice(self._subtasks if kind < 0.55 and self._subtasks else self._unrelated), NONE

    def _retyped(self, words: Words) -> list[str]:
        """With synonyms and courtesies, and with words that do not tell lost, added or unknown."""
        rng, typed, at = self._rng, list[str](), 0
        freely, loosely = 0.6 * rng.random(), 0.3 * rng.random() ** 2
        while at < len(words):
            phrase: Words = (words[at],)
            if words[at] in self._synonyms and rng.random() < freely:
                fits = [each for each in self._synonyms[words[at]] if words[at : at + len(each[0])] == each[0]]
                phrase, line = rng.choice(fits) if fits else (phrase, [phrase])
                typed += rng.choice(line)
            elif words[at] == ANY_NUMBER:
                typed.append(rng.choice([OTHER_NUMBER, str(rng.randint(1, 12))]))
            elif rng.random() >= loosely or words[at] in self._telling or words[at].isdigit():
                typed += phrase
            elif rng.random() < 0.6:
                typed.append(rng.choice([UNKNOWN, UNKNOWN, rng.choice(self._plain)]))
            if rng.random() < loosely / 2:
                typed.append(rng.choice([UNKNOWN, rng.choice(self._plain)]))
            at += len(phrase)
        if rng.random() < 0.1:
            typed = [word for word in typed if word != "the"]
        opening = rng.choice(self._openings) if rng.random() < 0.3 else ()
        return [*opening, *(typed or [UNKNOWN]), *(rng.choice(self._closings) if rng.random() < 0.2 else ())]


def _spelt(texts: Iterable[str]) -> list[Words]:
    return [words_of(spelt) for text in texts for spelt in spellings(text, 24 if "|" in text else 1)]


def _is_pair(words: Words, one: str, other: str) -> bool:
    """Whether the two are only listed together, as in `the egg and the ham`, which reads the same either way."""
    listed = f" {one} and the {other} " in f" {' '.join(words)} "
    return listed and words.count(one) == words.count(other) == 1 and "order" not in words

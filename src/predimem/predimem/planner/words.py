"""An instruction's words, without what two ways of typing it differ in."""

import re
import unicodedata
from functools import lru_cache

NUMBER_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = {word: value for value, word in (*enumerate(NUMBER_WORDS), *zip(range(20, 100, 10), _TENS, strict=True))}
_DIGIT = "|".join(NUMBER_WORDS[1:10])
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[ -](?:{_DIGIT}))?|{'|'.join(NUMBER_WORDS)})\b"
_SPELT = re.compile(rf"\b(?:(?:a|{_DIGIT}) hundred\b(?: (?:and )?{_BELOW_100})?|{_BELOW_100})")
_REWRITES = [
    (re.compile(pattern), plain)
    for pattern, plain in {
        r"\bcan'?t\b|\bcannot\b": "can not",
        r"n't\b|(?<=\bdo)nt\b|(?<=\bis)nt\b|(?<=\bwas)nt\b|(?<=\bdid)nt\b": " not",
        r"'(s|d|ll|ve|re|m)\b": "",
        r"\bonce\b": "1 times",
        r"\btwice\b|\ba couple (of )?times\b": "2 times",
        r"\bthrice\b": "3 times",
        r"\b([0-9]+) ?[x\u00d7](?!\w)|(?<!\w)[x\u00d7] ?([0-9]+)\b": r"\1\2 times",
        r"\b1st\b": "first",
        r"\b2nd\b": "second",
        r"\b3rd\b": "third",
        r"\b4th\b": "fourth",
        r"[&+]": " and ",
        r"-+>|=+>|\u2192": " to ",
    }.items()
]
_WORD = re.compile(r"[0-9]+(?:\.[0-9]+)?|[^\W0-9_]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|(?<!s)s|e)$")


def plain_words(text: str) -> tuple[str, ...]:
    """In lower case, without punctuation, and with numbers in digits: `Twice!` is `2 times`."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").split())
    text = _SPELT.sub(_in_digits, text)
    for pattern, plain in _REWRITES:
        text = pattern.sub(plain, text)
    return tuple(_WORD.findall(text))


def words_of(text: str) -> tuple[str, ...]:
    """`plain_words`, without their endings."""
    return tuple(map(stem, plain_words(text)))


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    return word if word[0].isdigit() else re.sub(r"([^ls])\1$", r"\1", _ENDING.sub("", word))


def _in_digits(spelt: re.Match[str]) -> str:
    value = 0
    for word in re.split("[ -]", spelt[0]):
        value = 100 * max(value, 1) if word == "hundred" else value + _VALUES.get(word, 0)
    return str(value)

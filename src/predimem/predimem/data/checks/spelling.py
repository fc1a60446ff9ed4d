"""Whether two subtasks are one, typed twice. Most differ by little on purpose: the top drawer, the third cup."""

import re
from functools import lru_cache

SHORTEST_WORD = 5  # letters: one wrong letter in a shorter word often makes another word, as cup and cap


@lru_cache(maxsize=1024)
def plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def slip_apart(first: str, second: str) -> bool:
    """A space, or in one word a letter added, dropped or changed, or two swapped. Digits are never a slip."""
    ours, theirs = plain(first).split(), plain(second).split()
    if "".join(ours) == "".join(theirs):
        return True
    differing = [(a, b) for a, b in zip(ours, theirs, strict=False) if a != b]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    if not (short + long).isalpha() or not (short + long).isascii() or len(long) < 3:
        return False
    at = next((at for at, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    if len(short) < len(long):
        return short[at:] == long[at + 1 :]
    swapped = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return swapped or (len(long) >= SHORTEST_WORD and short[at + 1 :] == long[at + 1 :])

"""A time within an episode, as people type it and as spreadsheets then save it."""

import re

_NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)"
_PLAIN = re.compile(rf"({_NUMBER}(?:e[-+]?\d+)?) ?(?:s|secs?|seconds?)?", re.ASCII)
# A time of day may come with the day on which the spreadsheet's calendar starts.
_CLOCK = re.compile(
    r"(?:[-./\d]*(?:1899|1900|1904)[-./\d]*[ t])?(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?) ?([ap])?(?:\.?m\.?)?", re.ASCII
)
DAY = 86_400


def readings(text: str) -> list[float]:
    """The seconds that the text could mean, the likeliest first; none if it is no time."""
    text = " ".join(text.lower().split())
    if len(text) > 40:
        return []
    if plain := _PLAIN.fullmatch(text):
        return _of_number(plain[1])
    if not (clock := _CLOCK.fullmatch(text)):
        return []
    hours, minutes, seconds = int(clock[1] or 0), int(clock[2]), float(clock[3].replace(",", "."))
    if clock[4] and clock[1] is None:  # 1:23 AM
        return [60 * (minutes % 12 + 12 * (clock[4] == "p")) + seconds]
    if clock[4]:
        hours = hours % 12 + 12 * (clock[4] == "p")
    whole = 3600 * hours + 60 * minutes + seconds
    # A spreadsheet takes a typed 1:23 for hours and minutes, and saves 1:23:00.
    return [whole, 60.0 * hours + minutes] if clock[1] and whole and not seconds else [whole]


def _of_number(text: str) -> list[float]:
    value = float(text.replace(",", "."))
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):  # perhaps with a thousands mark
        return [value, float(round(1000 * value))]
    if not (0 < value < 1 and re.search(r"\d{6}|e-", text)):
        return [value]
    # A cell that has lost its format shows a time as a share of a day.
    minutes = value * DAY / 60
    typed_as_hours = [float(round(minutes))] if minutes > 0.5 and abs(minutes - round(minutes)) < 1e-3 else []
    return [round(value * DAY, 2) if value < 0.01 else value, *typed_as_hours]


def seconds_within(text: str, length: float) -> float:
    """Raises `ValueError` unless just one reading lies in an episode of that length."""
    possible = readings(text)
    if not possible:
        dated = "; if the spreadsheet made a date of it, format the column as text" if _is_dated(text) else ""
        raise ValueError(f"{text!r:.40} is not a time; write seconds, such as 83.5, or 1:23.5{dated}")
    inside = [seconds for seconds in possible if seconds <= length]
    if not inside:
        raise ValueError(f"the time {text} is past the episode's end, at {length:.1f} s")
    if len(inside) > 1:
        raise ValueError(f"the time {text} could be {inside[0]:g} s or {inside[1]:g} s; write it as seconds")
    return inside[0]


def _is_dated(text: str) -> bool:
    return bool(re.search(r"\d[-./]\d+[-./]\d|\d\W+[^\W\d]{3}|[^\W\d]{3}\W+\d", text))

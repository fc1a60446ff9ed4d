"""The ROS namespace of a graph: an empty string at the root, and otherwise such as `/lab/left`.

So `namespace + topic` is a topic's full name.
"""

import re

from predimem.core.errors import InputError

MAX_LENGTH = 40  # it is part of an emulated bus's address, which has 108 bytes
_PART = r"[A-Za-z][A-Za-z0-9_]*"  # ROS hides what begins with an underscore


def clean_namespace(text: str) -> str:
    """The slashes at its ends are optional."""
    name = text.strip().removeprefix("/").removesuffix("/")
    if name and not (re.fullmatch(f"{_PART}(/{_PART})*", name) and len(name) < MAX_LENGTH):
        raise InputError(
            f"the namespace {text!r:.60} must begin with a letter, and have under {MAX_LENGTH} letters, digits and "
            "underscores, such as robot_a or lab/robot_a"
        )
    return name and f"/{name}"


def relative(topic: str) -> str:
    """The name by which a node finds the topic in its own namespace."""
    return topic.removeprefix("/")

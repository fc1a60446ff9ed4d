"""The cameras in the terminal, for an operator at the keyboard leader."""

import contextlib
import time

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from task_monitor.jogging import KeyboardLeader
from task_monitor.keys import PROMPT

PERIOD = 0.2  # seconds
SPARE_ROWS = 8  # for the lines above it
MAX_COLUMNS = 160


def scene(leader: KeyboardLeader, screen: Console) -> Group:
    picture = leader.picture(min(screen.width, MAX_COLUMNS), screen.height - SPARE_ROWS)
    caption = f"The keys move the {leader.arm} arm." if leader.leading else "The policy has the arms."
    return Group(Text.from_ansi(picture, no_wrap=True), Text(caption, style="dim"))


class SceneView(contextlib.ExitStack):
    """Stays below whatever else the console prints. `show` may be called at any rate."""

    def __init__(self, leader: KeyboardLeader, screen: Console) -> None:
        super().__init__()
        self._leader = leader
        self._screen = screen
        self._live = Live(console=screen, auto_refresh=False, transient=True)
        self._shown = 0.0

    def __enter__(self) -> "SceneView":
        self.enter_context(self._live)
        return self

    def show(self, typing: str | None = None) -> None:
        if time.monotonic() - self._shown >= PERIOD:
            prompt = [] if typing is None else [Text(PROMPT + typing)]
            self._live.update(Group(scene(self._leader, self._screen), *prompt), refresh=True)
            self._shown = time.monotonic()

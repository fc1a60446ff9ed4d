"""The terminal as a graph's front end: it prints, reads keys, and turns the first stop signal into a cancel."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterator
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from aloha_bringup.rollout import FrontEnd, LineKind
from predimem.data.recording.job import RecorderStatus, RecordingSummary, describe_status, describe_summary
from predimem.monitor.result import Event
from predimem.runtime.narration import describe_event
from predimem_cli.graph_run.scene import SceneView
from task_monitor.jogging import KeyboardLeader
from task_monitor.keys import Keyboard
from task_monitor.operator import Operator

PLAIN_EVERY = 5.0  # seconds between lines of the recorder's status, where they cannot be drawn in place
_EVENT_STYLES = {"subtask": "bold cyan", "keyframe": "yellow", "stage": "green"}
_LINE_STYLES = {"instruction": "bold", "safety": "magenta", "success": "green", "problem": "red"}
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Terminal(FrontEnd, contextlib.ExitStack):
    """It catches signals from when it is entered, which should be before the graph is."""

    def __init__(self, screen: Console) -> None:
        super().__init__()
        self.signal = 0
        self.attended = Keyboard.present()
        self._screen = screen
        self._recorder = RecorderView(screen)
        self._stop_robot: Callable[[], None] | None = None
        self._keyboard: Keyboard | None = None
        self._scene: SceneView | None = None

    def __enter__(self) -> Self:
        for number in _STOP_SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                self.callback(signal.signal, number, signal.signal(number, self._catch))
        self.enter_context(self._recorder)
        return self

    @contextlib.contextmanager
    def keys(
        self, operator: Operator, leader: KeyboardLeader | None, press: Callable[[bytes], bool] | None = None
    ) -> Iterator[None]:
        """Within the block the keys work, and a signal stops the robot at once. So does the block's end.

        Args:
            press: Is offered what is typed first, in place of the leader.
        """
        self._stop_robot = operator.stop
        try:
            with contextlib.ExitStack() as stack:
                self._keyboard = stack.enter_context(Keyboard(operator, press or (leader.press if leader else None)))
                self._scene = stack.enter_context(SceneView(leader, self._screen)) if leader else None
                stack.enter_context(self._recorder)  # it began after the scene, and must end before it
                yield
        finally:
            self._stop_robot = None
            operator.stop()

    def tell(self, kind: LineKind, line: str) -> None:
        self._screen.print(line, style=_LINE_STYLES.get(kind), soft_wrap=True)

    def show_recorder(self, status: RecorderStatus) -> None:
        self._recorder.show(status)

    def waiting(self) -> None:
        if self._keyboard:
            self._keyboard.serve()
            if self._scene:
                self._scene.show(self._keyboard.typing)

    def wants_cancel(self) -> bool:
        return bool(self.signal or (self._keyboard and self._keyboard.quit))

    def began(self, instruction: str, stages: list[str]) -> None:
        self.tell("instruction", instruction)

    def happened(self, event: Event) -> None:
        if line := describe_event(event):
            self._screen.print(line, style=_EVENT_STYLES.get(event.kind, "red"), soft_wrap=True)

    def _catch(self, number: int, frame: object) -> None:
        if self._stop_robot:
            self._stop_robot()
        if self.signal:
            raise KeyboardInterrupt
        self.signal = number


class RecorderView(contextlib.ExitStack):
    """A line for each episode and subtask, and below those the recorder's status."""

    def __init__(self, screen: Console) -> None:
        super().__init__()
        self._screen = screen
        self._live: Live | None = None
        self._status: RecorderStatus | None = None
        self._saved: dict[str, RecordingSummary] = {}
        self._told = ("", 0.0)

    def show(self, status: RecorderStatus) -> None:
        before, self._status = self._status, status
        if (last := status.last) and last != (known := self._saved.get(last.name)):
            self._saved[last.name] = last
            self._tell_of(last, known)
        if status.recording and not (before and (before.recording, before.subtask) == (True, status.subtask)):
            mark = f": {status.subtask}" if status.subtask else ""
            self._screen.print(f"recording {status.episode}{mark}", style="cyan", soft_wrap=True)
        lines = describe_status(status)
        if self._screen.is_terminal:
            self._live = self._live or self.enter_context(
                Live(console=self._screen, auto_refresh=False, transient=True)
            )
            troubled = status.warning or any(stream.missing for stream in status.streams)
            self._live.update(Text("\n".join(lines), style="red" if troubled else "bold"), refresh=True)
            return
        (told, when), now = self._told, time.monotonic()
        if now > when + PLAIN_EVERY if status.recording else lines[0] != told:
            self._told = (lines[0], now)
            self._screen.print("; ".join(lines), style="dim", soft_wrap=True)

    def _tell_of(self, summary: RecordingSummary, known: RecordingSummary | None) -> None:
        if known is None:
            style = "yellow" if summary.warnings or summary.cut_short else "green"
            self._screen.print("saved " + "\n".join(describe_summary(summary)), style=style, soft_wrap=True)
        if summary.discarded or known:
            self._screen.print(f"{'discarded' if summary.discarded else 'restored'} {summary.name}", style="yellow")

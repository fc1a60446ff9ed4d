"""`keys`: the operator's controls on a terminal, for a graph that runs already."""

import codecs
import contextlib
import os
import queue
import select
import sys
import termios
import threading
import tty
from collections.abc import Callable
from functools import partial

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from predimem.core.messages import MAX_SUBTASK_LENGTH, WATCH
from predimem_ros import graph, names, network
from predimem_ros.leaving import leave
from predimem_ros.process import confined_or_exit
from predimem_ros.realtime import GracefulExit
from task_monitor.operator import Operator

# Capitals, so that nothing starts the robot by a slip of one finger.
KEYS = {b"A": "arm", b"H": "home", b"C": "clear", b"P": "power off", b"Q": "quit"}
KEYS |= {b"S": "type", b"T": "take", b"R": "return", b"G": "go on"}
STEP_IN = (
    "S types a subtask (Enter sends it), T takes the arms over, R returns both to the models. "
    "G lets the robot go on after a question."
)
HELP = (
    "Keys, as capitals: A arms, H homes, C clears a fault, P powers folded arms off, Q quits. "
    f"Space, or any other key, stops.\n{STEP_IN}"
)
PROMPT = "subtask (Enter sends it, Esc stops the robot): "
POLL = 0.05  # seconds
LOOK_AROUND = 5.0


class Keyboard(contextlib.ExitStack):
    """Stops from a thread of its own, so that a busy program cannot delay it. A terminal that closes stops too.

    Args:
        jog: Is offered what is typed first, and returns whether it took it. Its owner shows `typing`.
    """

    def __init__(self, operator: Operator, jog: Callable[[bytes], bool] | None = None) -> None:
        super().__init__()
        self.quit = False
        self.typing: str | None = None  # the subtask so far
        self._jog = jog
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._operator = operator
        self._requests: queue.SimpleQueue[tuple[str, str]] = queue.SimpleQueue()
        self._closing = threading.Event()

    @staticmethod
    def present() -> bool:
        return sys.stdin is not None and sys.stdin.isatty()

    def __enter__(self) -> "Keyboard":
        if self.present():
            terminal = sys.stdin.fileno()
            self.callback(_restore, terminal, termios.tcgetattr(terminal))
            tty.setcbreak(terminal, termios.TCSAFLUSH)  # what was typed before must not arm
            reader = threading.Thread(target=self._read, args=(terminal,), daemon=True)
            reader.start()
            self.callback(reader.join)
            self.callback(self._closing.set)
        return self

    def serve(self) -> None:
        """Sends the requests that were typed. Call it from the thread that spins the node."""
        while not self._requests.empty():
            match self._requests.get():
                case "stop", _:
                    self._operator.stop()  # again: it may have overtaken a request that was typed just before it
                case "type", _:
                    self._hold_still()
                case "subtask", text:
                    self._operator.send_typed(text)
                case "take", _:
                    self._operator.take_over(True)
                case "return", _:
                    self._operator.set_subtask("")
                    self._operator.take_over(False)
                case request, _:
                    self._operator.ask(request)

    def _hold_still(self) -> None:
        """Space is text for now, so the policy is made to wait. Failing that, the robot is stopped."""
        if call := self._operator.set_subtask(WATCH):
            call.add_done_callback(lambda call: None if call.result().success else self._operator.stop())
        else:
            self._operator.stop()

    def _read(self, terminal: int) -> None:
        while not (self._closing.is_set() or self.quit):
            if not select.select([terminal], [], [], POLL)[0]:
                continue
            try:
                typed = os.read(terminal, 1024)
            except OSError:
                typed = b""
            if typed and self.typing is not None:
                self._edit(self.typing, typed)
            elif not (self._jog and self._jog(typed)):
                # Several bytes at once are an arrow key, a paste or a slap on the keyboard, and all of those stop.
                self._request(KEYS.get(typed, "stop") if typed else "quit")

    def _request(self, request: str) -> None:
        if request in ("stop", "quit", "power off"):
            self._operator.stop()
        elif request == "type":
            self.typing = ""
            self._echo(PROMPT)
        self.quit = request == "quit"
        self._requests.put(("stop" if self.quit else request, ""))

    def _edit(self, text: str, typed: bytes) -> None:
        for key in self._decoder.decode(typed):
            if key in "\r\n\x1b":
                self.typing = None
                self._echo("\n")
                self._request("stop") if key == "\x1b" else self._requests.put(("subtask", text))
                return
            if key in "\b\x7f":
                self._echo("\b \b" * bool(text))
                text = text[:-1]
            elif key.isprintable() and len(text) <= MAX_SUBTASK_LENGTH:  # one too many, so that it is refused
                self._echo(key)
                text += key
        self.typing = text

    def _echo(self, text: str) -> None:
        if self._jog is None:
            with contextlib.suppress(OSError):
                print(text, end="", file=sys.stderr, flush=True)


def _restore(terminal: int, settings: list[int]) -> None:
    with contextlib.suppress(termios.error):  # it may have closed
        termios.tcsetattr(terminal, termios.TCSAFLUSH, settings)  # type: ignore[arg-type]


def _warn_of_other_graphs(node: Node) -> None:
    """In the wrong namespace, space would stop nothing."""
    ending = f"/{names.HEARTBEAT}"
    beats = [t for t, _ in node.get_topic_names_and_types() if t.endswith(ending) and node.count_publishers(t)]
    if beats and not node.count_publishers(names.HEARTBEAT):
        choices = " or ".join(f"__ns:={topic.removesuffix(ending) or '/'}" for topic in sorted(beats))
        print(f"These keys reach no robot: add --ros-args -r {choices}", flush=True)


def main() -> None:
    if not Keyboard.present():
        print("error: keys needs a terminal; a script can call /predimem/arm and /predimem/stop", file=sys.stderr)
        sys.exit(graph.BAD_INPUT)
    graceful_exit = GracefulExit()
    graceful_exit.catch_signals()
    with confined_or_exit(network.control_transport()):
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node("keys", start_parameter_services=False)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    operator = Operator(node, lambda line: print(line, flush=True))
    print(HELP, flush=True)
    node.create_timer(LOOK_AROUND, partial(_warn_of_other_graphs, node))
    try:
        with Keyboard(operator) as keyboard:
            while not (keyboard.quit or graceful_exit.asked):
                executor.spin_once(POLL)
                keyboard.serve()
    finally:
        operator.stop()
        executor.spin_once(4 * POLL)
        leave(node)


if __name__ == "__main__":
    main()

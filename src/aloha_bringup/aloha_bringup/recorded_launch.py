"""A recorded task under `launch`. The graph does not wait for its recorder, so the task's start and its end must."""

from collections.abc import Callable
from functools import partial
from typing import Any

from launch import Action, LaunchContext
from launch.actions import OpaqueFunction, RegisterEventHandler, TimerAction
from launch.event_handlers import OnProcessIO

from predimem.data.recording.status_text import READY

RECORDING, UNREADY = "RECORDING", f"not {READY}"  # how the recorder's other lines of status begin
CLOSING = 60.0  # seconds that a bag may take to be finished

OnExit = Callable[[Any, LaunchContext], Action | None]


def around_recorder(recorder: Action, task: Callable[[OnExit], Action], finish: OnExit) -> Action:
    """Starts the task when the recorder is ready, and holds its `finish` back until the bag is whole."""
    started = saved = False
    state = UNREADY
    ending: list[Action] = []

    def hear(event: Any) -> list[Action]:
        nonlocal started, saved, state
        for line in event.text.decode(errors="replace").splitlines():
            said = next((word for word in (READY, RECORDING, UNREADY) if line.startswith(word)), state)
            saved, state = saved or (state == RECORDING and said != RECORDING), said
        if state == READY and not started:
            started = True
            return [task(on_exit)]
        return ending if saved else []

    def on_exit(event: Any, context: LaunchContext) -> Action | None:
        # After a very short episode, the recorder may not yet have said that it records.
        if context.is_shutdown or saved or state == UNREADY or (state == READY and event.returncode):
            return finish(event, context)
        ending.append(OpaqueFunction(function=partial(_listed, finish, event)))
        return TimerAction(period=CLOSING, actions=ending)

    return RegisterEventHandler(OnProcessIO(target_action=recorder, on_stdout=hear))


def _listed(finish: OnExit, event: Any, context: LaunchContext) -> list[Action]:
    return [action] if (action := finish(event, context)) else []

"""A lockstep episode that leaves a trace."""

from collections import deque
from typing import Any

from predimem.core.messages import Frame, Message, SimState
from predimem.core.protocols import Planner, Policy, Referee, World
from predimem.core.units import Array, to_seconds
from predimem.monitor.result import EpisodeResult
from predimem.runtime.lockstep import run_episode
from predimem.runtime.simulator import Simulator
from predimem.runtime.suite import ShadowOracle
from predimem.runtime.trace import Record, States, Trace

MAX_WAITING = 2048  # states that the oracle has yet to read. Most episodes succeed sooner, and it never has to.


def run_traced(  # noqa: PLR0913
    world: World | Simulator,
    planner: Planner,
    policy: Policy,
    referee: Referee,
    *,
    shadow_oracle: ShadowOracle | None = None,
    replayable: bool = False,
    **options: Any,
) -> tuple[EpisodeResult, Trace]:
    """`run_episode`, with its `options`.

    Args:
        shadow_oracle: A new one, if the world has an oracle and can draw a state again. With none, only calls are kept.
        replayable: The seed and the planner's answers give this episode again, so a success keeps only its calls.
    """
    trace = Trace()
    waiting: deque[SimState] = deque()
    shadowed: list[Record] = []
    drawn: dict[int, Array] = {}

    def shadow(keep: int) -> None:
        while shadow_oracle and len(waiting) > keep:
            state = waiting.popleft()
            shadowed.extend(shadow_oracle(state, to_seconds(state.stamp)))

    def tap(message: Message) -> None:
        if isinstance(message, SimState):
            waiting.append(message)
            shadow(MAX_WAITING)
        elif isinstance(message, Frame):
            drawn[message.number] = next(state for state in reversed(waiting) if state.stamp == message.stamp).values

    options |= {"tap": tap if shadow_oracle else None, "log": lambda _, call: trace.add(call)}
    result = run_episode(world, planner, policy, referee, **options)
    if shadow_oracle and not (result.success and replayable):
        shadow(0)
        for record in shadowed:
            trace.add(record)
        trace.states = States.pack(drawn) if drawn else None
    return result, trace

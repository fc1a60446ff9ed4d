"""A lockstep episode that leaves a trace."""

from typing import Any

from predimem.core.messages import Frame, Message, SimState
from predimem.core.protocols import Planner, Policy, Referee, World
from predimem.core.units import Array, to_seconds
from predimem.monitor.result import EpisodeResult
from predimem.runtime.lockstep import run_episode
from predimem.runtime.simulator import Simulator
from predimem.runtime.suite import ShadowOracle
from predimem.runtime.trace import States, Trace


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
    """`run_episode`, with its `options`. While it runs, the trace only holds on to what is made anyway.

    Args:
        shadow_oracle: A new one, if the world has an oracle and can draw a state again. With none, only calls are kept.
        replayable: The seed and the planner's answers give this episode again, so a success keeps only its calls.
    """
    trace = Trace()
    states: dict[int, SimState] = {}
    frames: dict[int, int] = {}

    def tap(message: Message) -> None:
        if isinstance(message, SimState):
            states[message.stamp] = message
        elif isinstance(message, Frame):
            frames[message.number] = message.stamp

    options |= {"tap": tap if shadow_oracle else None, "log": lambda _, call: trace.add(call)}
    result = run_episode(world, planner, policy, referee, **options)
    if shadow_oracle and not (result.success and replayable):
        for state in states.values():
            for record in shadow_oracle(state, to_seconds(state.stamp)):
                trace.add(record)
        drawn: dict[int, Array] = {number: states[stamp].values for number, stamp in frames.items()}
        trace.states = States.pack(drawn) if drawn else None
    return result, trace

"""A checkout, its Python and a protocol: all that an episode on the official suite is played under."""

from dataclasses import dataclass
from pathlib import Path

from predimem.core.errors import InputError
from predimem.core.profile import Profile
from predimem.core.settings import MemoryKind, MemorySpec, Settings
from predimem.core.units import to_ns
from predimem_official.checkout import Checkout, find_python
from predimem_official.environment import CAMERAS, SIDE, STATE_VALUES, Environment
from predimem_official.protocols import PROTOCOLS, RATE, STEP, Protocol

PROFILE = "panda"
PLANNER_STEPS = 5  # between calls, as upstream has it


@dataclass(frozen=True)
class Benchmark:
    checkout: Checkout
    python: Path
    protocol_name: str
    steps: int

    @staticmethod
    def find(
        root: Path | str | None = None,
        python: Path | str | None = None,
        protocol: str | None = None,
        time_limit: float | None = None,
    ) -> "Benchmark":
        """What is not given comes from the environment's variables, the checkout and the protocol."""
        checkout = Checkout.find(root)
        chosen = checkout.protocol(protocol)
        steps = max(1, round(time_limit * RATE)) if time_limit else chosen.steps
        return Benchmark(checkout, find_python(python), chosen.name, steps)

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS[self.protocol_name]

    def start(self) -> Environment:
        return Environment(self.checkout.root, self.python, self.protocol_name)

    def settings(self, memory: MemoryKind, spec: MemorySpec) -> Settings:
        """Models take no time here, and their latencies are the times between calls."""
        # A planner with a shorter window is called more often, or it would fall behind.
        beat = min(PLANNER_STEPS, max(1, spec.window * to_ns(spec.period) // STEP))
        return Settings(
            memory=memory, spec=spec, planner_latency=beat / RATE, policy_latency=self.protocol.chunk / RATE
        )


def check_profile(profile: Profile) -> None:
    """A user's own may change only the topics, the names of the state's values, and the timeouts."""
    rates = profile.rates
    found = (profile.camera_names, profile.image.width, profile.image.height, len(profile.joints), profile.driver)
    if found != (CAMERAS, SIDE, SIDE, STATE_VALUES, None) or {rates.command, rates.camera, rates.action} != {RATE}:
        raise InputError(
            f"the profile {profile.name} has other cameras, joints or rates than the official suite's robot; "
            f"leave --profile out, or start from a copy of {PROFILE}"
        )

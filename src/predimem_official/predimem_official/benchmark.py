"""A checkout, its Python and a protocol: all that an episode on the official suite is played under."""

from dataclasses import dataclass
from pathlib import Path

from predimem_official.checkout import Checkout, find_python
from predimem_official.environment import Environment
from predimem_official.protocols import PROTOCOLS, Protocol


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
        steps: int = 0,
    ) -> "Benchmark":
        """What is not given comes from the environment's variables, the checkout and the protocol."""
        checkout = Checkout.find(root)
        chosen = checkout.protocol(protocol)
        return Benchmark(checkout, find_python(python), chosen.name, steps or chosen.steps)

    @property
    def protocol(self) -> Protocol:
        return PROTOCOLS[self.protocol_name]

    def start(self) -> Environment:
        return Environment(self.checkout.root, self.python, self.protocol_name)

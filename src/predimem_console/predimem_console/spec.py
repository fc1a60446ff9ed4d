"""The console as a launcher starts it. It is no member of the graph: nothing waits for it."""

from dataclasses import dataclass
from pathlib import Path

from predimem_console.access import TOKEN_VARIABLE, Access
from predimem_ros import network
from predimem_ros.session import NodeSpec

NAME = "console"
PARTING = 10.0  # seconds in which a console that ends may cancel its episode


def transport() -> dict[str, str]:
    return network.profile(Path(__file__).with_name("fastdds.xml"))


@dataclass(frozen=True)
class ConsoleSpec:
    access: Access = Access()  # noqa: RUF009 - it is frozen
    port: int = 0
    run: str = ""  # the run's folder, if the graph was started for this console
    task: str = ""  # the one on offer

    def node(self) -> NodeSpec:
        """The token is no parameter, since anyone in the domain can read those."""
        parameters: dict[str, str | int] = {
            "host": self.access.host,
            "port": self.port,
            "run": self.run,
            "task": self.task,
        }
        return NodeSpec(NAME, "predimem_console.node", parameters, {TOKEN_VARIABLE: self.access.token})

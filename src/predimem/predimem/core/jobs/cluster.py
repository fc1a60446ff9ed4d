"""Workers on a Ray cluster. Each is an ordinary worker process, which a Ray actor starts on its node and relays for."""

import importlib.util
import logging
import math
import os
import socket
import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from predimem.core import usage
from predimem.core.errors import InputError, PrediMemError
from predimem.core.identity import versions
from predimem.core.jobs.runner import Worker, short_of_memory
from predimem.core.jobs.worker import GRACE, CrashError, LocalWorker, failure, thread_settings

CONNECT_TIMEOUT = 10.0  # seconds
SURVEY_TIMEOUT = 120.0  # seconds for every node to tell its memory


def check_address(address: str) -> None:
    """Given anything but an address, Ray would start a cluster of its own, open on every interface."""
    try:
        parts = urlsplit(f"//{address.strip()}")
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        host, port = "", None
    if not host or not port or parts.netloc != address.strip() or "@" in address:
        raise InputError("--ray must be the HOST:PORT that `ray start --head` printed, such as 10.0.0.1:6379")
    if not importlib.util.find_spec("ray"):
        raise InputError("--ray needs Ray; run `pip install '.[ray]'` in PrediMem's folder, on every node")
    try:
        socket.create_connection((host, port), CONNECT_TIMEOUT).close()  # Ray itself would try for many minutes
    except OSError as error:
        raise InputError(
            f"no Ray cluster answers at {address} ({error.strerror or error}); start one with `ray start --head`"
        ) from None


@dataclass(frozen=True)
class _Kit:
    """What a node needs to work as the driver would."""

    versions: dict[str, str]
    environment: dict[str, str]
    variable: str
    files: list[tuple[str, bytes]]  # name and content, of those that the variable lists


class _Relay:
    """The actor. If it is killed, its worker follows."""

    def __init__(self, kit: _Kit) -> None:
        self._kit = kit
        self._worker: LocalWorker | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def ask(self, request: bytes) -> tuple[str, bytes]:
        import ray

        try:
            self._worker = self._worker or self._start()
            self._worker.send(request)
            reply = self._worker.receive()
        except (PrediMemError, OSError) as error:
            self.leave()
            reply = failure(error)
        return f"node {ray.util.get_node_ip_address()}", reply

    def leave(self) -> None:
        if self._worker:
            self._worker.close(gently=True)
        if self._scratch:
            self._scratch.cleanup()

    def _start(self) -> LocalWorker:
        kit, own, paths = self._kit, versions(), []
        for name, version in kit.versions.items():
            if own.get(name) != version:
                raise InputError(
                    f"{name} is {own.get(name)}, and the command has {version}; install the same on every node"
                )
        for number, (name, content) in enumerate(kit.files):
            self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="predimem-")
            paths.append(Path(self._scratch.name, f"{number}-{name}"))
            paths[-1].write_bytes(content)
        return LocalWorker(kit.environment | ({kit.variable: os.pathsep.join(map(str, paths))} if kit.variable else {}))


class _RemoteWorker:
    def __init__(self, actor: Any) -> None:
        self.where = ""
        self.reply: Any = None
        self._actor = actor

    def send(self, request: bytes) -> None:
        self.reply = self._actor.ask.remote(request)

    def receive(self) -> bytes:
        import ray

        try:
            self.where, reply = ray.get(self.reply)
        except ray.exceptions.RayError as error:
            gone = isinstance(error, ray.exceptions.ActorUnavailableError)
            raise CrashError("its node went away" if gone else f"Ray lost its worker ({_gist(error)})") from None
        return bytes(reply)

    def dismiss(self) -> None:
        self.reply = self._actor.leave.remote()

    def close(self, *, gently: bool) -> None:
        import ray

        if gently:
            ray.wait([self.reply], timeout=GRACE)
        ray.kill(self._actor)


class Cluster:
    """A `Site`. The files that the environment's `variable` lists are copied to the nodes, and listed there.

    Args:
        room: Is called on each node, and gives the most workers that its memory holds.
    """

    def __init__(
        self, address: str, variable: str, say: Callable[[str], None], room: Callable[[], int] | None = None
    ) -> None:
        self._address, self._say, self._room = address.strip(), say, room
        paths = [Path(path) for path in os.environ.get(variable, "").split(os.pathsep) if path]
        environment = thread_settings() | {usage.VARIABLE: ""}
        self._kit = _Kit(versions(), environment, variable, [(path.name, path.read_bytes()) for path in paths])

    def open(self) -> int:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        import ray

        try:
            # The nodes' output would land on our standard output.
            ray.init(self._address, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise InputError(
                f"cannot join the Ray cluster at {self._address} ({_gist(error)}); "
                "run this command on one of its nodes, with the same Ray, Python and token"
            ) from None
        cores = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]}
        total, share = sum(cores.values()), self._cores_a_worker(cores)
        workers = sum(count // share for count in cores.values())
        self._relay = ray.remote(num_cpus=share, scheduling_strategy="SPREAD")(_Relay)
        self._say(f"the cluster has {total} cores on {len(cores)} nodes")
        if workers < total:
            self._say(short_of_memory(workers, total))
        return max(workers, 1)  # one that scales itself may have none until asked

    def _cores_a_worker(self, cores: dict[str, int]) -> int:
        """Ray places workers by their cores, so each takes enough to keep any node from getting too many."""
        if self._room is None:
            return 1
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as OnNode

        room, nodes = self._room, [node for node, count in cores.items() if count]
        survey = ray.remote(num_cpus=0)(lambda: room())  # noqa: PLW0108 - Ray takes only a plain function
        try:
            asked = [survey.options(scheduling_strategy=OnNode(node, soft=False)).remote() for node in nodes]
            rooms = ray.get(asked, timeout=SURVEY_TIMEOUT)
        except ray.exceptions.RayError as error:
            ray.shutdown()
            raise PrediMemError(f"a node did not tell its memory ({_gist(error)}); give --workers") from None
        return max((math.ceil(cores[node] / fit) for node, fit in zip(nodes, rooms, strict=True)), default=1)

    def start(self) -> Worker:
        return _RemoteWorker(self._relay.remote(self._kit))

    def wait(self, workers: Collection[_RemoteWorker], seconds: float) -> list[Worker]:
        import ray

        waiting: dict[Any, Worker] = {worker.reply: worker for worker in workers}
        return [waiting[reply] for reply in ray.wait(list(waiting), timeout=seconds)[0]]

    def close(self) -> None:
        import ray

        ray.shutdown()


def _gist(error: Exception) -> str:
    """Ray's messages run to pages, and end with the cause."""
    return f"{type(error).__name__}: {str(error).strip().rpartition(os.linesep)[2].strip():.200}"

"""`bench planner`: our planner beside plain `generate` and chat servers. It needs neither ROS nor MuJoCo."""

import itertools
import platform
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np
import torch

from predimem.core.config import Config
from predimem.core.errors import InputError
from predimem.core.messages import Frame
from predimem.core.protocols import Query
from predimem.planner.chat.address import parse_address
from predimem.planner.manifest import Manifest
from predimem.planner.network import Network
from predimem_bench.planner.answers import Said, load_recording
from predimem_bench.planner.models import bench_network
from predimem_bench.planner.server import Served
from predimem_bench.planner.sides import CallTiming, Streaming, time_generate

FEWEST_CALLS = 3

Meter = Callable[[str, int, int], None]  # phase, done, total


class Series(Config):
    """Milliseconds. `work` and `latency` are means over the calls."""

    keyframes: int
    calls: int
    work_ms: float
    latency_ms: float
    worst_latency_ms: float
    keeps_up: bool  # a call's work fits in the time that a window takes to fill


class ServerSide(Config):
    url: str
    model: str
    latency_ratio: float  # its latency over ours
    ahead_ratio: float  # the same when it is fed ahead
    usual: Series  # one request for each call
    ahead: Series  # and one for each frame as it comes
    # Means over the usual calls.
    read_tokens: float
    cached_tokens: float
    written_tokens: float


class PlannerBench(Config):
    version: Literal[1] = 1
    work_ratio: float
    latency_ratio: float
    growth: float
    model: str
    parameters: int
    cameras: int
    image: tuple[int, int]
    device: str
    dtype: str
    threads: int
    peak_gpu_gb: float | None  # of our side
    subtask_changes: float  # the share of the timed calls
    nominating: float
    plain: Series
    ours: tuple[Series, ...]
    servers: tuple[ServerSide, ...] = ()


def measure(  # noqa: PLR0913
    model: str, device: str | None, seconds: float, keyframes: int, meter: Meter, *, servers: Sequence[str] = ()
) -> PlannerBench:
    """Each series takes about `seconds`, or as long as its fewest calls do; but a server gets as many as we do."""
    recording, addresses = load_recording(), list(map(parse_address, servers))
    network = bench_network(model, device, recording)
    manifest, on_gpu = network.manifest, network.model.device.type == "cuda"
    answers = [said for episode in recording.episodes for said in episode.answers]
    if manifest.spec.window < max(position for said in answers for position in said.positions):
        raise InputError(
            f"the recorded answers need a window of 5 frames, and this planner's is {manifest.spec.window}"
        )
    story = _Story(manifest, max((episode.instruction for episode in recording.episodes), key=len), 2 * keyframes)
    peers = [Served(address, network) for address in addresses]
    for peer in peers:
        peer.require_same_images(story.opening(0, answers[0])[0])
    planner = Streaming(network)
    frame_seconds = min(planner.time(*story.opening(0, answers[0])).work for _ in range(2))
    stretch = typical_stretch(answers, max(FEWEST_CALLS, int(seconds / (manifest.spec.window * frame_seconds))))

    ours = []
    for size in (0, keyframes, 2 * keyframes):
        phase, timings = f"ours, {size} keyframes", []
        meter(phase, 0, len(stretch) - 1)
        query, said = story.opening(size, stretch[0])
        planner.take_bank(query)
        planner.time(query, said)
        for call in story.calls(size, stretch):
            timings.append(planner.time(*call))
            meter(phase, len(timings), len(stretch) - 1)
        ours.append(_summarise(size, timings, manifest))
    peak = torch.cuda.max_memory_reserved() / 1e9 if on_gpu else None
    del planner

    time_generate(network, *story.opening(0, stretch[0]))
    plain = _summarise(keyframes, _time_plain(network, list(story.calls(keyframes, stretch)), seconds, meter), manifest)
    changes, nominating = _habits(stretch)
    return PlannerBench(
        work_ratio=plain.work_ms / ours[1].work_ms,
        latency_ratio=plain.latency_ms / ours[1].latency_ms,
        growth=ours[2].work_ms / ours[0].work_ms,
        model=model,
        parameters=network.model.num_parameters(),
        cameras=len(manifest.cameras),
        image=(manifest.image.width, manifest.image.height),
        device=torch.cuda.get_device_name() if on_gpu else f"{platform.machine()} processor",
        dtype=str(network.model.dtype).removeprefix("torch."),
        threads=torch.get_num_threads(),
        peak_gpu_gb=peak,
        subtask_changes=changes,
        nominating=nominating,
        plain=plain,
        ours=tuple(ours),
        servers=tuple(_time_server(peer, story, stretch, ours[1], meter) for peer in peers),
    )


def typical_stretch(answers: Sequence[Said], calls: int) -> Sequence[Said]:
    """So many answers in a row, after the one before them, that change and nominate as often as the whole does."""
    stretches = [answers[start : start + calls + 1] for start in range(max(1, len(answers) - calls))]
    whole = _habits(answers)
    return min(stretches, key=lambda stretch: float(np.abs(np.subtract(_habits(stretch), whole)).sum()))


def _habits(stretch: Sequence[Said]) -> tuple[float, float]:
    pairs = [(last.subtask != said.subtask, bool(said.positions)) for last, said in itertools.pairwise(stretch)]
    changes, nominating = np.mean(pairs, axis=0)
    return float(changes), float(nominating)


class _Story:
    """Queries of noise, since time does not depend on what a frame shows. None repeats, or a server would know it."""

    def __init__(self, manifest: Manifest, instruction: str, keyframes: int) -> None:
        self.manifest, self._instruction = manifest, instruction
        self._noise = np.random.default_rng()
        self._numbers = itertools.count()
        self._bank = self._frames(keyframes)
        self._opened: list[Frame] = []

    def opening(self, size: int, said: Said) -> tuple[Query, Said]:
        """A short call that leaves `said` as the draft."""
        self._opened = self._frames(1)
        return Query(self._instruction, self._bank[:size], self._opened), Said(said.subtask, ())

    def calls(self, size: int, stretch: Sequence[Said]) -> Iterator[tuple[Query, Said]]:
        """A nominated frame takes the newest keyframe's place: it costs what a new one does, and the size stays."""
        bank = self._bank[:size]
        kept = self._opened if stretch[0].positions else []
        for said in stretch[1:]:
            bank = [*bank[: max(0, size - len(kept))], *kept][:size]
            recent = self._frames(self.manifest.spec.window)
            yield Query(self._instruction, bank, recent), said
            kept = [recent[position - 1] for position in said.positions]

    def _frames(self, count: int) -> list[Frame]:
        cameras, shape = self.manifest.cameras, (self.manifest.image.height, self.manifest.image.width, 3)
        return [
            Frame("bench", 0, number, {name: self._noise.integers(0, 256, shape, np.uint8) for name in cameras})
            for number in itertools.islice(self._numbers, count)
        ]


def _time_plain(network: Network, calls: list[tuple[Query, Said]], seconds: float, meter: Meter) -> list[CallTiming]:
    meter("plain generate", 0, 1)
    first = time_generate(network, *calls[0])
    count = min(len(calls), int(seconds / first.work))
    if count < 2:
        meter("plain generate", 1, 1)
        return [first]
    timings = []
    for index in np.linspace(0, len(calls) - 1, count).round():
        timings.append(time_generate(network, *calls[int(index)]))
        meter("plain generate", len(timings), count)
    return timings


def _time_server(peer: Served, story: _Story, stretch: Sequence[Said], ours: Series, meter: Meter) -> ServerSide:
    series = []
    for ahead in (True, False):
        phase, timings = f"{peer.url}{', fed ahead' * ahead}", []
        meter(phase, 0, ours.calls)
        peer.time(*story.opening(ours.keyframes, stretch[0]), ahead=False)  # it caches the bank
        for call in story.calls(ours.keyframes, stretch):
            timings.append(peer.time(*call, ahead=ahead))
            meter(phase, len(timings), ours.calls)
        series.append(_summarise(ours.keyframes, timings, story.manifest))
    (fed, usual), (read, cached, written) = series, np.mean(peer.tokens[-ours.calls :], axis=0).tolist()
    return ServerSide(
        url=peer.url,
        model=peer.model,
        latency_ratio=usual.latency_ms / ours.latency_ms,
        ahead_ratio=fed.latency_ms / ours.latency_ms,
        usual=usual,
        ahead=fed,
        read_tokens=read,
        cached_tokens=cached,
        written_tokens=written,
    )


def _summarise(keyframes: int, timings: list[CallTiming], manifest: Manifest) -> Series:
    latencies = [1000 * timing.latency for timing in timings]
    work = float(np.mean([timing.work for timing in timings]))
    return Series(
        keyframes=keyframes,
        calls=len(timings),
        work_ms=1000 * work,
        latency_ms=float(np.mean(latencies)),
        worst_latency_ms=max(latencies),
        keeps_up=work <= manifest.spec.window * manifest.spec.period,
    )

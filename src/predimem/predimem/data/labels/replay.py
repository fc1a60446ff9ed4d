"""Runs a planner over a recorded episode, as it would have run beside the robot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from predimem.core.errors import InputError
from predimem.core.messages import Frame
from predimem.core.protocols import Planner
from predimem.core.settings import Settings
from predimem.core.units import to_ns
from predimem.data.episode import StoredEpisode
from predimem.data.frame_grid import Grid, grid_images, grid_of
from predimem.planner.prompt import MAX_INSTRUCTION_LENGTH
from predimem.runtime.planner_session import LocalSession, PlannerCall, Unheeded


class UnfitEpisodeError(InputError):
    """This episode cannot be shown to the planner; the next may be."""


@dataclass(frozen=True)
class Replay:
    """Frames go by their places on the grid."""

    grid: Grid
    answers: list[tuple[int, str]]  # each call's newest frame, and its subtask; "" where it gave no answer
    keyframes: list[int]  # the bank at the end
    failure: str  # why the last call that gave no answer did not
    doubt: str = ""  # when and why the robot would first have held


def require_fit(episode: StoredEpisode, cameras: Sequence[str]) -> None:
    if missing := [name for name in cameras if name not in episode.info.cameras]:
        present = ", ".join(episode.info.cameras)
        raise UnfitEpisodeError(f"the planner needs the camera {', '.join(missing)}, and {episode.path} has {present}")
    if len(episode.info.instruction) > MAX_INSTRUCTION_LENGTH:
        raise UnfitEpisodeError(f"{episode.path} has an instruction of over {MAX_INSTRUCTION_LENGTH} characters")


def fit_grid(episode: StoredEpisode, cameras: Sequence[str], period: float) -> Grid:
    require_fit(episode, cameras)
    try:
        return grid_of(episode, period)
    except InputError as error:
        raise UnfitEpisodeError(str(error)) from error


def replay(
    episode: StoredEpisode, planner: Planner, cameras: Sequence[str], settings: Settings, instruction: str = ""
) -> Replay:
    """A call starts every `planner_latency`, and sees the frames that had come by then and the bank that it has built.

    A server's failure is raised, so that it never becomes a score.
    """
    grid = fit_grid(episode, cameras, settings.spec.period)
    places = {number: place for place, number in enumerate(grid.numbers.tolist())}
    unheeded = Unheeded(planner)
    session = LocalSession(unheeded, settings, instruction or episode.info.instruction)
    bank, frames = session.memory.bank, frames_of(session.episode, episode, cameras, grid)
    later = {grid.place(each.start): each.instruction for each in episode.info.instructions}
    coming = next(frames, None)
    answers, failure, now = [], "", coming.stamp if coming else 0
    under_way: PlannerCall | None = None
    planner.reset()
    while coming or bank.backlog:
        # Beyond a window, a backlog changes nothing that a call sees, and stays on the disk.
        while coming and coming.stamp <= now and bank.backlog < settings.spec.window:
            if places[coming.number] in later:
                session.instruct(later[places[coming.number]])
            session.add(coming)
            coming = next(frames, None)
        now += to_ns(settings.planner_latency)
        if (call := session.step()) is None:
            continue
        # As in `eval`, an answer takes the latency, and so reaches the memory once the next call has begun.
        if under_way:
            session.deliver(under_way)
        under_way, failure = call, str(call.error or failure)
        answers.append((places[call.newest.number], call.subtask))
    first = unheeded.first
    doubt = f"at {grid.times[places[first[0]]]:.1f} s the robot would have held: {first[1].text}" if first else ""
    return Replay(grid, answers, [places[number] for number in bank.keyframes], failure, doubt)


def frames_of(name: str, episode: StoredEpisode, cameras: Sequence[str], grid: Grid) -> Iterator[Frame]:
    sets = zip(*(grid_images(episode, camera, grid) for camera in cameras), strict=True)
    try:
        for number, time, images in zip(grid.numbers.tolist(), grid.times.tolist(), sets, strict=True):
            yield Frame(name, to_ns(time), number, dict(zip(cameras, images, strict=True)))
    except InputError as error:
        raise UnfitEpisodeError(str(error)) from error

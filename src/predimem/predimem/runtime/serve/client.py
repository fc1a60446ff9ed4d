"""One client's connection. Only the planner's weights are shared with another."""

from dataclasses import dataclass

import numpy as np

from predimem.core.errors import InputError, ModelError
from predimem.core.messages import DONE, WATCH
from predimem.core.profile import Profile
from predimem.core.settings import Settings
from predimem.core.units import Array
from predimem.policy.address import OpenpiAddress
from predimem.policy.loading import PolicySource
from predimem.policy.openpi_client import OpenpiClient
from predimem.policy.openpi_messages import Fields
from predimem.runtime.planner_session import LocalSession
from predimem.runtime.serve.episode import ServedEpisode, SharedPlanner
from predimem.runtime.serve.local_policy import LocalPolicy
from predimem.runtime.serve.requests import OWN_KEYS, ClientRequest, read_request
from predimem.runtime.serve.restarts import RestartDetector

# openpi's clients stand still while they wait, and several may queue for one policy.
POLICY_TIMEOUT = 30.0
ALOHA_ROWS = 50
LIBERO_SHAPE = (10, 7)
LIBERO_OPEN = -1.0


@dataclass(frozen=True)
class Service:
    planner: SharedPlanner
    cameras: tuple[str, ...]  # the planner's
    settings: Settings
    profile: Profile
    policy: OpenpiAddress | PolicySource | None  # with none, every reply holds
    prompt: str = ""  # for requests that have none
    lag: int = 0
    memory_name: str = ""

    def declaration(self) -> Fields:
        """The metadata of a server that only plans."""
        timing = {"period": self.settings.spec.period, "lifetime": self.profile.timeouts.subtask}
        return {"predimem_planner": {"version": 1, "cameras": list(self.cameras), **timing}}


class ServedClient:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._policy: OpenpiClient | LocalPolicy | None = None
        if isinstance(service.policy, PolicySource):
            self._policy = LocalPolicy(service.policy)
        elif service.policy:
            self._policy = OpenpiClient(service.policy, POLICY_TIMEOUT)
        self._episode: ServedEpisode | None = None
        self._restarts: RestartDetector | None = None  # none for a client that names its episodes
        self._last: Array | None = None  # the policy's last chunk that the client got
        self._held: Array | None = None  # latched, or arms that sag would sink with each reply
        self._stopped = False

    def close(self) -> None:
        if self._policy:
            self._policy.close()

    def answer(self, fields: Fields) -> Fields:
        service = self._service
        request = read_request(fields, service.cameras, service.profile.image, service.prompt)
        beginning = self._beginning(request)
        if beginning or self._episode is None:
            self.close()  # in case the policy keeps state too
            self._last = self._held = None
            self._restarts = RestartDetector(request, service.profile) if request.episode_id is None else None
            self._episode = ServedEpisode(
                service.planner,
                service.settings,
                request,
                # Such a robot does not wait, so a call for each frame could fall behind for good.
                service.lag or (service.settings.spec.window if request.plan_only else 0),
                service.profile.timeouts.subtask,
                service.memory_name,
                () if request.libero else [joint.name for joint in service.profile.joints],
            )
        self._episode.advance(request)
        session = self._episode.session
        try:
            reply, warning = {} if request.plan_only else self._act(fields, request, session.subtask), session.warning
        except ModelError as error:  # a subtask that a local policy cannot read
            reply, warning = self._act(fields, request, WATCH), str(error)
        # No arrays: openpi's ActionChunkBroker would index them by step.
        return {
            **reply,
            "subtask": session.subtask,
            "done": session.subtask == DONE,
            "frame": session.newest,
            "seen": session.seen,
            "keyframes": list(session.view.keyframes),
            "new_episode": beginning,
            "warning": warning,
            "question": session.memory.question,
            **_noted(session),
        }

    def _beginning(self, request: ClientRequest) -> str:
        """Why the request begins an episode, or nothing."""
        if self._episode is None:
            return "a new connection"
        if (said := self._episode.disowns(request)) or self._restarts is None:
            return said
        # Without a policy the client acts by itself, and the replies' actions say nothing of where its arms go.
        chunk = (self._last if self._held is None else self._held) if self._policy else None
        return self._restarts.check(request, self._episode.session.subtask, chunk)

    def _act(self, fields: Fields, request: ClientRequest, subtask: str) -> Fields:
        if self._stopped and not request.stopped:
            self._held = None  # someone may have moved the arms
        self._stopped = request.stopped
        if self._policy and subtask not in (WATCH, DONE) and not request.stopped:
            reply, self._last = self._ask(self._policy, fields, subtask)
            self._held = None
            return reply
        if self._held is None:
            shape = None if self._last is None else self._last.shape
            if isinstance(self._policy, LocalPolicy):
                shape = self._policy.shape
            elif self._policy and shape is None:
                # Only the policy knows what shape the client expects. Its actions are not used.
                shape = self._ask(self._policy, fields, request.prompt)[1].shape
            self._held = hold(request, self._service.profile, shape, self._last)
        return {"actions": self._held}

    @staticmethod
    def _ask(policy: OpenpiClient | LocalPolicy, fields: Fields, prompt: str) -> tuple[Fields, Array]:
        if isinstance(policy, LocalPolicy):
            actions = policy.act(fields, prompt)
            return {"actions": actions}, actions
        return policy.infer(lambda _: {key: fields[key] for key in fields if key not in OWN_KEYS} | {"prompt": prompt})


def _noted(session: LocalSession) -> Fields:
    if session.view.notes is None:
        return {}
    notes = {note.key: note.value for note in session.memory.notes}
    return {"notes": notes, "status": session.status}


def hold(request: ClientRequest, profile: Profile, shape: tuple[int, ...] | None, last: Array | None) -> Array:
    """The actions that keep a robot still, since its program expects a chunk for `watch` and `done` too.

    Grippers keep their command: their measured opening would let go of what they hold.

    Args:
        shape: Of the policy's chunks, if there is a policy.
        last: The chunk that the client was given last.
    """
    state = request.state
    if request.libero and (shape is None or shape[1] == LIBERO_SHAPE[1]):
        # End-effector deltas. LIBERO's clients execute the first half of a chunk.
        rows = np.zeros(shape or LIBERO_SHAPE)
        rows[:, -1] = LIBERO_OPEN if last is None else last[(len(last) - 1) // 2, -1]
        return rows
    rows, joints = np.zeros(shape or (ALOHA_ROWS, len(state))), len(state)
    if joints != len(profile.joints) or rows.shape[1] < joints:
        raise InputError(
            f"cannot hold a state of {joints} values with actions of shape {rows.shape}, since the profile "
            f"{profile.name} has {len(profile.joints)} joints; start `predimem serve` with this robot's --profile"
        )
    rows[:, :joints] = state
    if last is not None:
        # The client does not say how many rows it executed. The arms do; of equal rows, the last is taken.
        grippers = np.flatnonzero(profile.is_gripper)
        distance = np.abs(last[:, :joints] - state)[:, ~profile.is_gripper].sum(axis=1)
        rows[:, grippers] = last[len(last) - 1 - distance[::-1].argmin(), grippers]
    return rows

"""The `motion` node's component in simulation, where there is nothing to arm: the only source of commands."""

from predimem.core.component import Component
from predimem.core.messages import ActionChunk, Command, Episode, JointReading, LeaderReading, Message, MotionState
from predimem.core.profile import Profile
from predimem.core.robot_model import RobotModel
from predimem.motion.chunk_follower import Hold
from predimem.motion.command_source import NO_LEADER, CommandSource, Leading
from predimem.motion.limiter import Limiter


class MotionController(Component):
    """Each `step` is one command period."""

    inputs = (Episode, JointReading, LeaderReading, ActionChunk)

    def __init__(self, profile: Profile, model: RobotModel | None = None, leading: Leading = NO_LEADER) -> None:
        super().__init__()
        self._profile = profile
        self._model = model
        self._source = CommandSource(profile, model, self.counters, leading)
        self._follower = self._source.follower
        self._limiter: Limiter | None = None
        self._reported: tuple[str, str, bool] | None = None

    @property
    def wake(self) -> int:
        return 0

    def take_over(self) -> None:
        joints = self._follower.joints
        self._source.take_over(self._limiter.position if self._limiter else joints.positions if joints else None)

    def hand_back(self, now: int) -> None:
        self._source.hand_back(now)

    def receive(self, message: Message, now: int) -> None:
        if self._source.receive(message, now, self._limiter):
            self._limiter = None
            self._source.let_go()
        self.warning = self._follower.refusal or self._source.leaders.warning

    def step(self, now: int) -> list[Message]:
        episode, joints = self._follower.episode.current, self._follower.joints
        if episode is None:
            return []
        sent: list[Message] = []
        target, hold = self._source.target(now, self._limiter), ""
        if isinstance(target, Hold):
            hold = target.reason
            # Once at rest the position controller keeps the target, and silence cannot disturb a reset.
            if self._limiter and not self._limiter.at_rest:
                sent.append(Command(self._limiter.brake()))
            elif self._limiter:
                self._limiter.brake()
        elif joints:
            self._limiter = self._limiter or Limiter(self._profile, joints.positions, self._model)
            sent.append(Command(self._limiter.follow(target[: len(joints.positions)])))
            self.warning = self._limiter.obstacle
        if self._reported != (state := (episode.episode, hold, self._source.taken)):
            self._reported = state
            self.counters["holds"] += bool(hold)
            sent.append(MotionState(episode.episode, now, hold, self._source.taken))
        return sent

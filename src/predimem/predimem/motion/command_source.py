"""Who steers the arms, the policy or the leaders, and the changes between them."""

from collections import Counter
from dataclasses import dataclass

from predimem.core.errors import PrediMemError, RefusedError
from predimem.core.messages import ActionChunk, LeaderReading, Message
from predimem.core.profile import Profile
from predimem.core.robot_model import RobotModel
from predimem.core.units import Array
from predimem.motion.approach import Approach, arms_of
from predimem.motion.chunk_follower import STALE_JOINTS, ChunkFollower, Hold
from predimem.motion.leaders import LeaderTracker
from predimem.motion.limiter import Limiter
from predimem.motion.workspace_guard import guard_for

STILL_LEADERS = "the leaders are still"


@dataclass(frozen=True)
class Leading:
    """What the leaders may do in this graph."""

    always: bool = False  # teleoperation: there is no policy
    between_episodes: bool = False  # and no episode is needed, as on a robot, whose table is laid between them
    refusal: str = "this graph has no leader"  # why they cannot steer through `motion`; empty if they can


NO_LEADER = Leading()


class CommandSource:
    def __init__(self, profile: Profile, model: RobotModel | None, counters: Counter[str], leading: Leading) -> None:
        guard_for(profile, model)  # refuses now, and not at the first move
        self.follower = ChunkFollower(profile, counters)
        self.leaders = LeaderTracker(profile, counters)
        self.leading = leading
        self.taken = False  # the operator has taken over from the policy
        self._profile = profile
        self._model = model
        self._returning = False  # the policy has yet to give a target since it got the arms back
        self._approaches: list[tuple[slice, Approach]] = []

    @property
    def led(self) -> bool:
        return self.taken or self.leading.always

    def restart(self, now: int) -> None:
        """For a new arming, or when the policy gets the arms back."""
        self.follower.restart(now)
        self.let_go()

    def let_go(self) -> None:
        self.taken, self._returning, self._approaches = False, False, []
        self.leaders.let_go()

    def receive(self, message: Message, now: int, limiter: Limiter | None) -> bool:
        """Returns whether the message opens a new episode."""
        if isinstance(message, LeaderReading):
            self.leaders.receive(message, now)
            return False
        if isinstance(message, ActionChunk) and any(approach.crawls for _, approach in self._approaches):
            # Entered by the clock, each chunk would lie as far ahead as the last, and the crawl would never end.
            self.follower.fall_behind()
            self._returning = True
        new = self.follower.receive(message, now, limiter)
        if self.taken and (new or not self.follower.episode.open):
            self.let_go()
        return new

    def take_over(self, position: Array | None) -> None:
        """`position` is the present command."""
        if self.leading.refusal:
            raise RefusedError(self.leading.refusal)
        if self.led:
            return
        if not self.follower.episode.open:
            raise RefusedError("no episode is running")
        if refusal := STALE_JOINTS if position is None else self.leaders.mismatch(position):
            raise RefusedError(refusal)
        self.let_go()
        self.taken = True

    def hand_back(self, now: int) -> None:
        """The arms wait for a chunk from an observation that is newer than this."""
        if self.leading.always:
            raise RefusedError("this is teleoperation, and there is no policy to hand the arms to")
        if self.taken:
            self.restart(now)
            self._returning = True

    def _leaders_hold(self, now: int) -> Hold | None:
        """What would stop the policy stops the leaders too."""
        hold = None
        if not self.leading.between_episodes:
            planned = self.follower.target(now)
            if isinstance(planned, Hold) and not (planned.routine and self.follower.episode.open):
                hold = planned
        if hold is None and self.leaders.is_stale(now):
            hold = Hold(self.leaders.warning or STILL_LEADERS, routine=True)
        if hold:
            self.leaders.pause()
        return hold

    def target(self, now: int, limiter: Limiter | None) -> Array | Hold:
        """With no limiter, the arms have not been commanded yet and stand where they are measured."""
        if self.led:
            return self._leaders_hold(now) or self.leaders.target(now, limiter or self._standing())
        target = self.follower.target(now)
        if isinstance(target, Hold):
            self._returning = self._returning or bool(self._approaches)
            return target
        if self._returning:
            rest = (limiter or self._standing()).resting_place
            self._returning = False
            self._approaches = [(arm, Approach(self._profile, rest[arm])) for arm in arms_of(self._profile)]
        for arm, approach in self._approaches:
            target[arm] = approach.follow(target[arm])
        self._approaches = [(arm, approach) for arm, approach in self._approaches if not approach.joined]
        return target

    def _standing(self) -> Limiter:
        if self.follower.joints is None:
            raise PrediMemError(STALE_JOINTS)
        return Limiter(self._profile, self.follower.joints.positions, self._model)

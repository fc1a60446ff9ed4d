"""The `motion` node's component on a robot: the safety state machine of docs/safety.md."""

from predimem.core.component import Component
from predimem.core.errors import RefusedError
from predimem.core.messages import (
    ASKED_TO_ARM,
    ASKED_TO_HOME,
    CLEARED,
    DISARMS_IN,
    HOME,
    STOPPED,
    ActionChunk,
    BaseStatus,
    DriverState,
    DriverStatus,
    Episode,
    JointReading,
    LeaderReading,
    Message,
    MotionState,
    Safety,
    SafetyState,
)
from predimem.core.profile import Profile
from predimem.core.robot_model import RobotModel
from predimem.core.units import NEVER, Array, to_ns, to_seconds
from predimem.motion.approach import Homing
from predimem.motion.armed_motion import ArmedMotion
from predimem.motion.chunk_follower import PAUSED, STALE_JOINTS, Hold
from predimem.motion.command_source import NO_LEADER, CommandSource, Leading
from predimem.motion.leases import DriverLeases

ARMING_DEADLINE = to_ns(3.0)
REPEAT = to_ns(0.5)
UNATTENDED = 300.0  # seconds of still leaders, after which teleoperation disarms


class SafetyMachine(Component):
    """Each `step` is one command period. Nothing but `arm` and `home` ever starts the robot."""

    inputs = (Episode, JointReading, LeaderReading, ActionChunk, DriverStatus, BaseStatus)

    def __init__(
        self, profile: Profile, model: RobotModel, *, emulated: bool = False, leading: Leading = NO_LEADER
    ) -> None:
        super().__init__()
        self.state, self.reason = Safety.DISARMED, "it has not been armed yet"
        # The host keeps these two up to date.
        self.interference = ""  # a simulation, a bag or another commander in the graph
        self.unready = ""  # a node that is missing, or a model that has not warmed up
        self._profile = profile
        self._model = model
        self._source = CommandSource(profile, model, self.counters, leading)
        self._follower = self._source.follower
        self._leases = DriverLeases(profile, emulated=emulated)
        self._drive: ArmedMotion | None = None
        self._homing: Homing | None = None
        self._episode = ""  # the one that it was armed for
        self._busy = 0  # when it was armed, or last led
        self._disarms = NEVER  # when it will, if it stays idle
        self._followed = -NEVER  # when it was last armed
        self._said = SafetyState(-NEVER, self.state, "", "")
        self._reported = ("", "", False)

    @property
    def wake(self) -> int:
        return 0

    @property
    def driving(self) -> bool:
        return self._drive is not None

    def arm(self, now: int) -> None:
        self._begin(self._arming_blocker(now), now)
        self._follower.abandon_silent_episode(now)
        self._enter(Safety.ARMING, ASKED_TO_ARM)

    def home(self, now: int) -> None:
        """Needs no models, and disarms when it is there."""
        homeless = all(joint.home is None for joint in self._profile.joints)
        drive = self._begin("the profile gives no joint a home" if homeless else self._blocker(now), now)
        speed = self._profile.driver.homing_speed if self._profile.driver else 0.25
        self._homing = Homing(self._profile, drive.limiter.position, speed)
        self._enter(Safety.ARMING, ASKED_TO_HOME)

    def stop(self, reason: str = STOPPED) -> None:
        if self.state in (Safety.ARMING, Safety.ARMED, Safety.HOMING):
            self._enter(Safety.STOPPING, reason)
        elif self.state == Safety.DISARMED and reason == STOPPED:
            self.reason = reason  # which keeps emulated arms from arming themselves

    def clear(self) -> None:
        if self.state == Safety.FAULT:
            if self._drive:
                raise RefusedError("the robot is still braking; try again")
            self._leases.clear()
            self._enter(Safety.DISARMED, CLEARED)

    def take_over(self) -> None:
        if not self._source.leading.refusal and self.state != Safety.ARMED:
            raise RefusedError(f"the robot is {self.state.value}; arm it first")
        self._source.take_over(self._drive.limiter.position if self._drive else None)

    def hand_back(self, now: int) -> None:
        self._source.hand_back(now)

    def receive(self, message: Message, now: int) -> None:
        self._leases.receive(message, now)
        self._source.receive(message, now, self._drive.limiter if self._drive else None)
        # At once, since a good chunk right behind a bad one would hide it.
        if self._follower.refusal and self.state == Safety.ARMED:
            self._latch(self._follower.refusal)

    def step(self, now: int) -> list[Message]:
        self._latch(self._leases.fault)
        hold, self._disarms = "", NEVER
        if drive := self._drive:
            self._latch(self._hazard(now) or self._drive_fault(drive, now))
            hold = self._steer(drive, now)
        self._name_cause(now)
        self.counters[DISARMS_IN] = 0 if self._disarms == NEVER else max(1, (self._disarms - now) // 1_000_000)
        sent = drive.messages(now) if drive else []
        if drive and self.state in (Safety.STOPPING, Safety.FAULT) and drive.settled(now):
            self._end(drive)
        if self.state != Safety.ARMED:
            hold = f"{self.state.value}: {self.reason}"
            self._source.let_go()
        trouble = (drive.limiter.obstacle if drive else "") or self._source.leaders.warning
        self.warning = self.reason if self.state == Safety.FAULT else trouble
        return [*sent, *self._leases.messages(now, driving=bool(drive)), *self._news(hold, now)]

    def _begin(self, refusal: str, now: int) -> ArmedMotion:
        joints = self._follower.joints
        if refusal or joints is None:
            raise RefusedError(refusal or STALE_JOINTS)
        start, driver = self._leases.starting_pose(joints.positions), self._leases.arms
        self._drive = ArmedMotion(self._profile.with_firmware(driver.firmware), self._model, driver.token, start, now)
        self._homing, self._episode = None, ""
        self._busy = now
        return self._drive

    def _end(self, drive: ArmedMotion) -> None:
        joints, command = self._follower.joints, drive.limiter.position
        self._leases.give_back(drive.token, command, joints.positions if joints else command)
        self._drive = None
        if self.state == Safety.STOPPING:
            self._enter(Safety.DISARMED, self.reason)

    def _steer(self, drive: ArmedMotion, now: int) -> str:
        """Moves the drive on by a period. Returns why it holds, if it is armed and does."""
        driver = self._leases.arms
        if self.state == Safety.ARMING and driver.state == DriverState.ARMED and driver.following:
            self._source.restart(now)
            self._enter(Safety.HOMING if self._homing else Safety.ARMED, self.reason)
        if self.state == Safety.HOMING and self._homing:
            if not self._homing.arrived(drive.limiter.position):
                drive.follow(self._homing.next_target(), now)
                return ""
            self.stop(HOME)
        target = self._target(drive, now) if self.state == Safety.ARMED else Hold(self.reason)
        if isinstance(target, Hold):
            drive.brake(now)
            return target.reason
        drive.follow(target, now)
        if self._source.led:
            drive.excuse()
        return ""

    def _teleoperate(self, drive: ArmedMotion, now: int) -> Array | Hold:
        target = self._source.target(now, drive.limiter)
        if isinstance(target, Hold):
            self._idle(UNATTENDED, f"no leader has moved for {UNATTENDED:g} s", now)
        else:
            self._busy = now
        return target

    def _idle(self, patience: float, reason: str, now: int) -> None:
        self._disarms = self._busy + to_ns(patience)
        if now > self._disarms:
            self.stop(reason)

    def _target(self, drive: ArmedMotion, now: int) -> Array | Hold:
        if self._source.leading.always:
            return self._teleoperate(drive, now)
        follower, patience = self._follower, self._profile.timeouts.recovery
        episode = follower.episode.open.episode if follower.episode.open else ""
        self._episode = self._episode or episode
        if episode != self._episode:
            self.stop("the episode has ended")
            return Hold(self.reason)
        target = self._source.target(now, drive.limiter)
        self._busy = now if self._source.taken else self._busy
        if isinstance(target, Hold) and follower.served and not target.routine:
            self._latch(target.reason)
        elif isinstance(target, Hold) and not follower.served:
            self._idle(patience, f"it had nothing to do for {patience:g} s ({target.reason})", now)
        return target

    def _hazard(self, now: int) -> str:
        stale = "" if self._follower.has_joints(now) else STALE_JOINTS
        return self.interference or self._leases.hazard(now) or stale

    def _drive_fault(self, drive: ArmedMotion, now: int) -> str:
        driver, joints = self._leases.arms, self._follower.joints
        if driver.token != drive.token:
            return "the driver was restarted"
        if self.state == Safety.ARMING and now - drive.began > ARMING_DEADLINE:
            topic, seconds = self._profile.topics.commands, to_seconds(ARMING_DEADLINE)
            return f"the driver took no command from {topic} within {seconds:g} s; is the controller active?"
        return drive.fault(joints.positions, now) if joints else STALE_JOINTS

    def _arming_blocker(self, now: int) -> str:
        leading = self._source.leading
        return (leading.refusal if leading.always else "") or self._blocker(now) or self.unready

    def _blocker(self, now: int) -> str:
        if self.state == Safety.FAULT:
            return f"a fault is latched ({self.reason}); clear it first"
        if self.state != Safety.DISARMED:
            return f"the robot is {self.state.value}; it must be disarmed first"
        return self._hazard(now) or ("the driver is not disarmed yet; try again" if self._leases.busy else "")

    def _latch(self, reason: str) -> None:
        if reason and self.state != Safety.FAULT:
            self.counters["faults"] += 1
            self._enter(Safety.FAULT, reason)

    def _name_cause(self, now: int) -> None:
        """A node's output may be missed before its heartbeat is, so a fault can learn its cause a moment later."""
        if self.state == Safety.ARMED:
            self._followed = now
        elif self.state != Safety.FAULT:
            self._followed = -NEVER
        elif self.unready and 0 <= now - self._followed <= to_ns(self._profile.timeouts.heartbeat):
            self._followed = -NEVER
            if self.reason == PAUSED:
                self.reason = self.unready
            elif self.unready.split()[0] not in self.reason:
                self.reason = f"{self.reason} ({self.unready})"

    def _enter(self, state: Safety, reason: str) -> None:
        self.state, self.reason = state, reason

    def _news(self, hold: str, now: int) -> list[Message]:
        sent: list[Message] = []
        said, blocker = self._said, self._arming_blocker(now)
        if (said.state, said.reason, said.blocker) != (self.state, self.reason, blocker) or now - said.stamp >= REPEAT:
            self._said = SafetyState(now, self.state, self.reason, blocker)
            sent.append(self._said)
        episode, taken = self._follower.episode.current, self._source.taken
        if episode and self._reported != (episode.episode, hold, taken):
            self._reported = (episode.episode, hold, taken)
            self.counters["holds"] += bool(hold)
            sent.append(MotionState(episode.episode, now, hold, taken))
        return sent

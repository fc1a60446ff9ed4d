"""The robot's time, as the GPU's machine knows it."""

# The two steady clocks may differ in rate by one part in this many. NTP slews each by at most one in 2,000.
DRIFT = 500


class RobotClock:
    """A lower bound: every stamp was read before it arrived, and the time since is counted a little slow.

    So it is never ahead of the robot, and within a run it never goes back. `local` is this machine's steady time.
    """

    def __init__(self) -> None:
        self._run: str | None = None
        self._offset = 0

    @property
    def known(self) -> bool:
        return self._run is not None

    def now(self, local: int) -> int:
        return _slow(local) + self._offset

    def hear(self, stamp: int, local: int) -> None:
        self._offset = max(self._offset, stamp - _slow(local))

    def meet(self, run: str, stamp: int, asked: int, local: int) -> None:
        """A handshake, in which the robot read `stamp` after `asked`. Another run may have an earlier clock."""
        latest = stamp + 2 * (local - asked)
        if run != self._run or self.now(local) > latest:
            self._run, self._offset = run, stamp - _slow(local)
        self.hear(stamp, local)


def _slow(local: int) -> int:
    return local - local // DRIFT

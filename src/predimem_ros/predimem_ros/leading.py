"""What the leaders may do under each wiring."""

from predimem.core.profile import Profile
from predimem.motion.command_source import Leading
from predimem_ros.options import GraphOptions


def leading(options: GraphOptions, profile: Profile) -> Leading:
    return Leading(options.teleoperate, options.teleoperate and options.hardware, _refusal(options, profile))


def leads_directly(options: GraphOptions, profile: Profile) -> bool:
    """Whether this is teleoperation by leaders that command their followers, so that there is nothing to arm."""
    return options.teleoperate and options.hardware and bool(_refusal(options, profile))


def _refusal(options: GraphOptions, profile: Profile) -> str:
    if options.leader != "arms":
        return "a real robot follows only its own leader arms" if options.world == "robot" else ""
    if not options.hardware:
        return "a simulation has no leader arms; start it with --leader keyboard"
    if profile.driver and profile.driver.kind == "agilex":
        return "under AgileX's own drivers the leaders do not pass through motion"
    if shared := [arm.name for arm in profile.arms if not arm.leader_can]:
        return (
            f"the {shared[0]} leader shares its follower's bus, where it commands the arm itself and motion cannot; "
            "give each leader an adapter, and name it as leader_can"
        )
    return ""

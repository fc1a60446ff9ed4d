"""The `predimem_s1` node."""

from collections.abc import Callable
from functools import partial

from predimem.core.messages import ActionChunk
from predimem.core.protocols import Policy
from predimem.core.urls import is_address
from predimem.policy.zero_offsets import ConvertedPolicy
from predimem.runtime.registry import find_policy
from predimem.runtime.schedule import server_timeout
from predimem_interfaces.msg import DriverStatus
from predimem_ros import names
from predimem_ros.channels import SENSOR
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.host import host_model
from predimem_ros.process import Member, run_node
from predimem_ros.realtime import IMAGE_PRIORITY, raise_priority


def build(member: Member) -> Callable[[], NodeStatus]:
    options, profile = member.options, member.profile
    timeout = server_timeout(profile.timeouts) if options.lockstep else None
    policy = find_policy(options.policy, profile, options.find_suite(), timeout).load()
    if options.hardware and isinstance(policy, ConvertedPolicy):
        hear = policy.hear_firmware
        member.node.create_subscription(DriverStatus, names.DRIVER_STATUS, lambda told: hear(told.firmware), SENSOR)
    return host_policy(member, policy, light=is_address(options.policy))


def host_policy(member: Member, policy: Policy, *, light: bool) -> Callable[[], NodeStatus]:
    """`light` is for a policy that computes nothing here, and so may have real-time priority on the robot's machine."""
    options, profile, actions = member.options, member.profile, member.options.find_suite().actions
    actions.warm_up(policy, profile, options.observed_cameras)
    if light and options.world == "robot" and member.steady:
        raise_priority(IMAGE_PRIORITY)
    loop = partial(actions.policy_loop, policy, profile, prompt=options.hardware)
    return host_model(member, loop, ActionChunk, options.policy_latency).status


def main() -> None:
    run_node("predimem_s1", build)


if __name__ == "__main__":
    main()

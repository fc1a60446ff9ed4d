"""Keeps robot_state_publisher's URDF in step with the firmware that the arms tell, which a launch cannot know."""

from collections.abc import Callable
from functools import partial

from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from aloha_bringup.control.description import urdf
from predimem_ros.process import Member

PERIOD = 1.0  # seconds


class LiveDescription:
    """A URDF that was not made from the profile is left alone."""

    def __init__(self, member: Member, firmware: Callable[[], tuple[str, ...]]) -> None:
        self._profile, self._firmware = member.profile, firmware
        self._urdf = partial(urdf, namespace=member.options.namespace, emulated=member.options.world == "emulated")
        self._made: dict[tuple[str, ...], str] = {(): self._urdf(member.profile)}
        self._published = ""
        self._client = member.node.create_client(SetParameters, "robot_state_publisher/set_parameters")
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        member.node.create_subscription(String, "robot_description", self._hear, latched)
        member.create_steady_timer(PERIOD, self._update)

    def _hear(self, description: String) -> None:
        self._published = description.data

    def _update(self) -> None:
        if self._published not in self._made.values() or not self._client.service_is_ready():
            return
        if (firmware := self._firmware()) not in self._made:
            self._made[firmware] = self._urdf(self._profile.with_firmware(firmware))
        if self._published != self._made[firmware]:
            parameter = Parameter("robot_description", value=self._made[firmware]).to_parameter_msg()
            self._client.call_async(SetParameters.Request(parameters=[parameter]))

"""The service on `motion` by which the operator takes the arms from the policy, and hands them back."""

from collections.abc import Callable

from rclpy.node import Node
from std_srvs.srv import SetBool

from predimem.core.errors import RefusedError
from predimem.motion.controller import MotionController
from predimem.motion.safety import SafetyMachine
from predimem_ros import names


def serve_takeover(node: Node, motion: MotionController | SafetyMachine, now: Callable[[], int]) -> None:
    def serve(request: SetBool.Request, _: SetBool.Response) -> SetBool.Response:
        try:
            motion.take_over() if request.data else motion.hand_back(now())
        except RefusedError as error:
            return SetBool.Response(success=False, message=str(error))
        return SetBool.Response(
            success=True, message=f"the {'leaders have' if request.data else 'policy has'} the arms"
        )

    node.create_service(SetBool, names.TAKE_OVER, serve)

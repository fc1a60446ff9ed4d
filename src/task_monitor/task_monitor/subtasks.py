"""The operator's subtasks coming in, and the marks for a recorder going out."""

from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from predimem.core import marks
from predimem.core.errors import RefusedError
from predimem.monitor.monitor import Monitor
from predimem.runtime.registry import find_policy
from predimem_interfaces.srv import SetSubtask
from predimem_ros import names
from predimem_ros.host import Host
from predimem_ros.process import Member

MARK_HISTORY = 64


def serve_subtasks(member: Member, monitor: Monitor, host: Host) -> None:
    kept = QoSProfile(depth=MARK_HISTORY, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = member.node.create_publisher(String, marks.TOPIC, kept)
    monitor.mark = lambda mark: publisher.publish(String(data=mark.model_dump_json()))
    options, suite = member.options, member.options.find_suite()
    policy = None if options.teleoperate or options.peer else find_policy(options.policy, member.profile, suite)
    monitor.vocabulary_of = lambda task: suite.vocabulary(task, policy)

    def serve(request: SetSubtask.Request, _: SetSubtask.Response) -> SetSubtask.Response:
        try:
            text = monitor.set_subtask(request.text, max(host.now(), monitor.run.started if monitor.run else 0))
        except RefusedError as error:
            return SetSubtask.Response(success=False, message=str(error))
        host.poke()
        return SetSubtask.Response(success=True, message=text)

    member.node.create_service(SetSubtask, names.SET_SUBTASK, serve)

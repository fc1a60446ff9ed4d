"""Runs on a test's robot machine, and prints what happens in its graph as lines of JSON: [kind, value]."""

import json
import sys

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor

from aloha_bringup import profiles
from predimem.core.messages import Frame, JointReading, SafetyState
from predimem_ros import names
from predimem_ros.channels import all_channels
from predimem_ros.domain import join_graph

SUMMARIES = {
    JointReading: ("joints", lambda reading: reading.positions.tolist()),
    Frame: ("frame", lambda frame: [frame.number, frame.stamp]),
    SafetyState: ("safety", lambda word: {"state": word.state.value, "reason": word.reason, "blocker": word.blocker}),
}


def say(kind, value):
    print(json.dumps([kind, value]), flush=True)


def diagnose(report):
    if nodes := [status for status in report.status if status.name.startswith("predimem: ")]:
        told = {s.name: [s.message, {v.key: int(v.value) for v in s.values}] for s in nodes}
        say("nodes", {name.removeprefix("predimem: "): status for name, status in told.items()})


def main(profile, domain):
    with join_graph(int(domain), "probe") as node:
        for channel in all_channels(profiles.find_profile(profile)):
            if channel.kind in SUMMARIES:

                def hear(message, channel=channel):
                    kind, summarise = SUMMARIES[channel.kind]
                    say(kind, summarise(channel.from_ros(message)))

                qos = channel.qos(lockstep=False, reading=True)
                node.create_subscription(channel.ros_type, channel.topic, hear, qos)
        node.create_subscription(DiagnosticArray, names.DIAGNOSTICS, diagnose, 1)
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        executor.spin()


if __name__ == "__main__":
    main(*sys.argv[1:])

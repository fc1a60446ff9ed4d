"""Any other ROS program, with nothing of ours: `outside_node.py OPEN OTHER PATIENCE` asks both domains to arm.

It waits until the domain OPEN has answered, and then gives OTHER so many seconds. It prints what it found in each.
"""

import json
import sys

import rclpy
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import Trigger


def join(domain):
    context = rclpy.Context()
    rclpy.init(args=["--ros-args", "--disable-external-lib-logs"], context=context, domain_id=int(domain))
    node = rclpy.create_node("visitor", context=context)
    return node, node.create_client(Trigger, "/predimem/arm")


def visit(node, client, patience):
    answered = client.wait_for_service(patience)
    executor = SingleThreadedExecutor(context=node.context)
    while answered:
        call = client.call_async(Trigger.Request())
        rclpy.spin_until_future_complete(node, call, executor, 2.0)
        if call.done():
            break
    return {"answered": answered, "topics": sorted(t for t, _ in node.get_topic_names_and_types() if "predimem" in t)}


if __name__ == "__main__":
    first, second = map(join, sys.argv[1:3])
    print(json.dumps([visit(*first, None), visit(*second, float(sys.argv[3]))]))

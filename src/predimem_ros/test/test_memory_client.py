import gc
import threading

from rclpy.task import Task

from predimem_interfaces.srv import CommitMemory
from predimem_ros import names
from predimem_ros.domain import join_graph, private_domain
from predimem_ros.memory_client import MemoryClient
from predimem_ros.spin import Spinner


def test_a_call_leaves_no_work_behind_for_the_next():
    commits, over = [], threading.Event()
    with private_domain() as domain, join_graph(domain) as node:
        node.create_service(CommitMemory, names.COMMIT_MEMORY, lambda asked, done: commits.append(asked.seen) or done)
        server = threading.Thread(target=Spinner(node).spin, args=(over.is_set,))
        server.start()
        try:
            client = MemoryClient(node, 180)
            for seen in range(40):
                client.commit("e", seen, [])
        finally:
            over.set()
            server.join()
        assert set(commits) == set(range(40))
        assert sum(type(each) is Task and not each.done() for each in gc.get_objects()) < 5

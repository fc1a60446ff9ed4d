import gc
import threading

from rclpy.task import Task

from predimem_interfaces.srv import CommitMemory
from predimem_ros import memory_client, names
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


def test_a_request_that_a_dead_server_took_goes_to_its_successor_without_waiting(monkeypatch):
    monkeypatch.setattr(memory_client, "FIRST_WAIT", 1e6)
    commits, taken, over = [], threading.Event(), threading.Event()
    with private_domain() as domain, join_graph(domain, "dead") as dead, join_graph(domain, "successor") as successor:
        silent = dead.create_service(CommitMemory, names.COMMIT_MEMORY, lambda asked, done: done)
        silent.send_response = lambda response, header: taken.set()

        def serve():
            Spinner(dead).spin(lambda: taken.is_set() or over.is_set())
            successor.create_service(
                CommitMemory, names.COMMIT_MEMORY, lambda asked, done: commits.append(asked.seen) or done
            )
            Spinner(successor).spin(over.is_set)

        server = threading.Thread(target=serve)
        server.start()
        try:
            MemoryClient(dead, 60).commit("e", 7, [])
        finally:
            over.set()
            server.join()
    assert set(commits) == {7}

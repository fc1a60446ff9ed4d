"""A ROS domain that nothing else on this machine uses."""

import contextlib
import os
import socket
from collections.abc import Iterator

from predimem.core.errors import PrediMemError

# Low domains are the ones that people pick by hand, and above 101 the ports reach Linux's ephemeral range.
DOMAINS = range(101, 39, -1)
PARTICIPANTS = 16  # how many of a domain's ports are checked


@contextlib.contextmanager
def private_domain() -> Iterator[int]:
    """Holds a free domain. The lock is an abstract socket: it spans users, and ends with the process."""
    for domain in DOMAINS:
        with socket.socket(socket.AF_UNIX) as lock:
            try:
                lock.bind(f"\0predimem-domain-{domain}")
            except OSError:
                continue
            if str(domain) != os.environ.get("ROS_DOMAIN_ID") and _is_unused(domain):
                yield domain
                return
    raise PrediMemError(f"the ROS domains {DOMAINS[-1]} to {DOMAINS[0]} are all in use; choose one with --domain")


def _is_unused(domain: int) -> bool:
    """Each DDS participant binds a discovery port of its domain, and so do the nodes of a run that is still dying."""
    for participant in range(PARTICIPANTS):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("127.0.0.1", 7410 + 250 * domain + 2 * participant))
            except OSError:
                return False
    return True

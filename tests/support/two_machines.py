"""Two machines on this one, each with its own network, /dev/shm and steady clock, and a bad cable between them."""

import contextlib
import ctypes
import fcntl
import os
import random
import re
import select
import shutil
import signal
import struct
import subprocess
import threading
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# From the range that is kept for documentation. Neither machine has a route to anything else.
ROBOT, GPU = "192.0.2.1", "192.0.2.2"
UNSHARE = ["unshare", "--net", "--mount", "--time", "--fork", "--kill-child"]
CLONE_NEWNET, TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x40000000, 0x400454CA, 0x0001, 0x1000


def obstacle():
    """Why this machine cannot play two, or an empty string."""
    if os.geteuid():
        return "network namespaces need root"
    if missing := [tool for tool in ("ip", "ss", "unshare", "nsenter") if not shutil.which(tool)]:
        return f"{missing[0]} is not installed"
    trial = subprocess.run(
        [*UNSHARE, "ip", "tuntap", "add", "mode", "tun"], capture_output=True, text=True, check=False
    )
    return f"no namespace with a TUN device can be made: {trial.stderr.strip()}" if trial.returncode else ""


class Machine:
    """Its namespaces last as long as the shell that holds them, which ends with its standard input."""

    def __init__(self, stack, address, uptime_ahead):
        self.address = address
        self._stack = stack
        setup = "mount -t tmpfs shm /dev/shm && ip link set lo up && echo $$ && read -r _"
        command = [*UNSHARE, "--monotonic", str(uptime_ahead), "sh", "-c", setup]
        holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        self._pid = int(holder.stdout.readline())

    def command(self, *words):
        return ["nsenter", f"--target={self._pid}", "--net", "--mount", "--time", "--wd", *map(str, words)]

    def start(self, *words, **settings):
        process = self._stack.enter_context(subprocess.Popen(self.command(*words), start_new_session=True, **settings))
        self._stack.callback(_end, process)
        return process

    def exposed_sockets(self):
        """The kind, address and process of each socket that listens on anything but loopback."""
        table = subprocess.run(self.command("ss", "-Hlnptu"), capture_output=True, text=True, check=True).stdout
        rows = re.findall(r"^(\w+) +(?:\S+ +){3}(\S+) .*?pid=(\d+)", table, re.MULTILINE)
        assert len(rows) == len(table.splitlines()) > 0
        return [(kind, address, int(pid)) for kind, address, pid in rows if not address.startswith("127.0.0.1:")]

    def call(self, function):
        """In this process, on its network. A thread can change its network by itself, and those it starts keep it."""

        def enter():
            with Path(f"/proc/{self._pid}/ns/net").open() as network:
                assert ctypes.CDLL(None).setns(network.fileno(), CLONE_NEWNET) == 0
            return function()

        with ThreadPoolExecutor(1) as visitor:
            return visitor.submit(enter).result()

    def plug(self, peer):
        """Returns the file through which its packets for the peer leave."""

        def make_device():
            device = os.open("/dev/net/tun", os.O_RDWR)
            fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"cable", IFF_TUN | IFF_NO_PI))
            return device

        device = self.call(make_device)
        self._stack.callback(os.close, device)
        setup = f"ip address add {self.address} peer {peer.address} dev cable && ip link set cable up"
        subprocess.run(self.command("sh", "-c", setup), check=True)
        return device


def _end(process):
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(30)


class Cable:
    """Delays and drops IP packets. `carried` counts the bytes to each address, and `protocols` the packets."""

    def __init__(self, stack, robot, gpu, delay, loss):
        self.delay, self.loss = delay, loss  # seconds and a share, each way
        self.cut = False
        self.copy = None  # a bytearray here is given every packet
        self.carried, self.protocols, self.dropped = Counter(), Counter(), 0
        near, far = robot.plug(gpu), gpu.plug(robot)
        self._routes = {near: (far, GPU), far: (near, ROBOT)}
        self._stopped = threading.Event()
        thread = threading.Thread(target=self._forward, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(self._stopped.set)

    def _forward(self):
        chance, flying = random.Random(0), deque()
        while not self._stopped.is_set():
            wait = max(0.0, flying[0][0] - time.monotonic()) if flying else 0.1
            for source in select.select(list(self._routes), [], [], wait)[0]:
                packet = os.read(source, 1 << 16)
                if self.cut or packet[0] >> 4 != 4:  # the kernel asks for IPv6 routers by itself
                    continue
                if chance.random() < self.loss:
                    self.dropped += 1
                else:
                    flying.append((time.monotonic() + self.delay, *self._routes[source], packet))
            while flying and flying[0][0] <= time.monotonic():
                _, device, address, packet = flying.popleft()
                if self.copy is not None:
                    self.copy += packet
                os.write(device, packet)
                self.carried[address] += len(packet)
                self.protocols[packet[9]] += 1


@contextlib.contextmanager
def two_machines(*, delay, loss):
    """The robot's PC, the GPU's, and the cable. The GPU's has been up for eleven days longer."""
    with contextlib.ExitStack() as stack:
        robot, gpu = Machine(stack, ROBOT, 0), Machine(stack, GPU, 1_000_000)
        yield robot, gpu, Cable(stack, robot, gpu, delay, loss)

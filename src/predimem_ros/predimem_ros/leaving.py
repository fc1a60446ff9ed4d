"""The end of a node's process, which nothing may hold up for long."""

import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable

import rclpy
from rclpy.node import Node

GRACE = 3.0  # seconds that a node has to end by itself
_SIGEV_THREAD = 2


class _SigEvent(ctypes.Structure):
    _fields_ = (
        ("value", ctypes.c_void_p),
        ("signal", ctypes.c_int),
        ("notify", ctypes.c_int),
        ("function", ctypes.c_void_p),
        ("rest", ctypes.c_byte * 40),
    )


def exit_after_grace(told_to_end: Callable[[], object] = bool) -> None:
    """Makes sure that the process ends after ROS is shut down, as by a signal, even from within a model call."""

    def watch() -> None:
        while rclpy.ok() and not told_to_end():
            time.sleep(0.2)
        time.sleep(GRACE)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def leave(node: Node) -> None:
    """For the last `finally` of a program.

    Fast DDS can deadlock in destroying an endpoint. No Python thread runs then, so a timer of libc's ends the process.
    """
    error = sys.exception()
    status = error.code if isinstance(error, SystemExit) and isinstance(error.code, int) else int(error is not None)
    libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
    event = _SigEvent(status, 0, _SIGEV_THREAD, ctypes.cast(libc._exit, ctypes.c_void_p))
    if libc.timer_create(time.CLOCK_MONOTONIC, ctypes.byref(event), ctypes.byref(timer)) == 0:
        libc.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 0, round(GRACE), 0), None)
    node.destroy_node()
    rclpy.try_shutdown()

"""Runs each check in a process of its own, so that one which hangs or crashes is a finding like any other."""

import contextlib
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from multiprocessing.connection import Connection

from aloha_bringup.doctor.check import Check, RunSetup
from aloha_bringup.doctor.checks import can_buses, emulator, gpu_memory, identify, machine, match, models, topics
from predimem.core.children import die_with
from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem.runtime.suite import Suite

_REMEDY = "mend any failure above, and run this again; if it stays, reinstall PrediMem"


def all_checks(*suites: Suite) -> list[Check]:
    """In the order in which they run."""
    return [
        machine.ROS,
        machine.LINK,
        machine.OPENGL,
        *map(_suite_check, suites),
        machine.SHARED_MEMORY,
        machine.PRIORITY,
        emulator.EMULATOR,
        can_buses.CAN_LINKS,
        can_buses.ARMS,
        topics.TOPICS,
        gpu_memory.GPU_MEMORY,
        models.PLANNER,
        models.POLICY,
        match.MATCH,
    ]


def _suite_check(suite: Suite) -> Check:
    return Check(suite.name, lambda setup: suite.examine(setup.profile), deadline=600)


def examine(setup: RunSetup) -> Generator[Finding, None, None]:
    """Gives findings as they come. The caller must not have started ROS or torch, whose threads a fork loses."""
    with emulator.emulators(setup) as tend:
        for check in [identify.IDENTIFY] if setup.identify else all_checks(*filter(None, (setup.suite, *setup.others))):
            if check.applies(setup):
                yield from run_check(check, setup, tend if check is emulator.EMULATOR else str)


def run_check(check: Check, setup: RunSetup, hopeless: Callable[[], str] = str) -> Iterator[Finding]:
    """`hopeless` may say why there is no use in waiting for the check."""
    about, limit = About(check.name), check.deadline + setup.seconds
    reader, writer = multiprocessing.Pipe(duplex=False)
    with reader, tempfile.TemporaryFile() as output:
        given = (check, setup, writer, output.fileno(), os.getpid())
        process = multiprocessing.get_context("fork").Process(target=_work, args=given)
        with writer:
            process.start()
        end = time.monotonic() + limit
        try:
            with contextlib.suppress(EOFError):
                while time.monotonic() < end:
                    if reader.poll(0.1):
                        yield Finding.model_validate_json(reader.recv_bytes())
                    elif reason := hopeless():
                        yield about.error(reason, _REMEDY)
                        return
            process.join(max(0.0, end - time.monotonic()))
            status = process.exitcode
        finally:
            process.kill()
            process.join()
        if status is None:
            yield about.failed(
                f"the check did not end within {limit:g} s", "see what it waits for, or what else is busy"
            )
        elif status:
            output.seek(0)
            words = output.read().decode(errors="replace").strip().rpartition("\n")[2]
            how = f"signal {-status}" if status < 0 else f"status {status}"
            yield about.failed(f"the check crashed with {how}: {words}".removesuffix(": "), _REMEDY)


def _work(check: Check, setup: RunSetup, findings: Connection, output: int, parent: int) -> None:
    die_with(parent)
    # Libraries print, and standard output may be promised to JSON.
    os.dup2(output, 1)
    os.dup2(output, 2)
    for finding in _guarded(check, setup):
        findings.send_bytes(finding.model_dump_json().encode())


def _guarded(check: Check, setup: RunSetup) -> Iterator[Finding]:
    about = About(check.name)
    try:
        yield from check.run(setup)
    except PrediMemError as error:
        yield about.error(error, _REMEDY)
    except Exception as error:  # noqa: BLE001 - a broken installation raises anything
        yield about.failed(f"the check could not run ({type(error).__name__}: {error})", _REMEDY)

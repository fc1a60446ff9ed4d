"""Runs each check in a process of its own, so that one which hangs or crashes is a finding like any other."""

import contextlib
import importlib
import multiprocessing
import os
import pkgutil
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from multiprocessing.connection import Connection

from aloha_bringup.doctor import checks
from aloha_bringup.doctor.check import Check, Rig
from aloha_bringup.doctor.checks import emulator, identify
from aloha_bringup.doctor.emulation import emulators
from predimem.core.children import die_with
from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem.runtime.suite import Suite

_REMEDY = "mend any failure above, and run this again; if it stays, reinstall PrediMem"


def all_checks(*suites: Suite) -> list[Check]:
    modules = (f"{checks.__name__}.{module.name}" for module in pkgutil.iter_modules(checks.__path__))
    found = [importlib.import_module(name).CHECK for name in modules]
    return sorted([*found, *map(_suite_check, suites)], key=lambda check: check.order)


def _suite_check(suite: Suite) -> Check:
    return Check(suite.name, 25, lambda rig: suite.examine(rig.profile), deadline=600)


def examine(rig: Rig) -> Generator[Finding, None, None]:
    """Gives findings as they come. The caller must not have started ROS or torch, whose threads a fork loses."""
    with emulators(rig) as tend:
        for check in [identify.CHECK] if rig.identify else all_checks(*filter(None, (rig.suite, *rig.others))):
            if check.applies(rig):
                yield from run_check(check, rig, tend if check is emulator.CHECK else str)


def run_check(check: Check, rig: Rig, hopeless: Callable[[], str] = str) -> Iterator[Finding]:
    """`hopeless` may say why there is no use in waiting for the check."""
    about, limit = About(check.name), check.deadline + rig.seconds
    reader, writer = multiprocessing.Pipe(duplex=False)
    with reader, tempfile.TemporaryFile() as output:
        given = (check, rig, writer, output.fileno(), os.getpid())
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


def _work(check: Check, rig: Rig, findings: Connection, output: int, parent: int) -> None:
    die_with(parent)
    # Libraries print, and standard output may be promised to JSON.
    os.dup2(output, 1)
    os.dup2(output, 2)
    for finding in _guarded(check, rig):
        findings.send_bytes(finding.model_dump_json().encode())


def _guarded(check: Check, rig: Rig) -> Iterator[Finding]:
    about = About(check.name)
    try:
        yield from check.run(rig)
    except PrediMemError as error:
        yield about.error(error, _REMEDY)
    except Exception as error:  # noqa: BLE001 - a broken installation raises anything
        yield about.failed(f"the check could not run ({type(error).__name__}: {error})", _REMEDY)

"""Fixtures that run commands and their workers in the test's own process, which has imported everything already."""

import os
import pickle
import subprocess
import sys
from unittest import mock

import pytest

from predimem.core.jobs.runner import ThisMachine


class InlineWorker:
    """A worker in this process."""

    where, work = "", None

    def send(self, request):
        self.request = pickle.loads(request)  # noqa: S301

    def receive(self):
        self.work, value = (self.work, self.work(self.request)) if self.work else (self.request, None)
        return pickle.dumps((value, None))

    def dismiss(self):
        pass

    def close(self, *, gently):
        pass


@pytest.fixture
def inline_workers(monkeypatch):
    monkeypatch.setattr(ThisMachine, "start", lambda _: InlineWorker())
    monkeypatch.setattr(ThisMachine, "wait", lambda _, workers, __: list(workers))


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs `predimem LINE MORE...` in `tmp_path`, and returns what `subprocess.run` would."""
    from predimem_cli.main import main

    def run(line, *more):
        arguments = ["predimem", *line.split(), *map(str, more)]
        monkeypatch.setattr(sys, "argv", arguments)
        capfd.readouterr()
        with mock.patch.dict(os.environ), pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capfd.readouterr())

    monkeypatch.chdir(tmp_path)
    return run

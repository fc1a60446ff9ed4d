"""`predimem console` as a process, with its page open in a browser."""

import contextlib
import re
import signal
import subprocess
import sys

from aloha_bringup import profiles
from support.browser import until

PATIENCE = 180.0  # seconds; only a failing test waits this long


@contextlib.contextmanager
def running(folder, *arguments, keys=subprocess.DEVNULL):
    command = [sys.executable, "-m", "predimem_cli", *map(str, arguments)]
    pipes = {"stdin": keys, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(PATIENCE)
            process.kill()


def address_of(process):
    said = ""
    while not (address := re.search(r"http://\S+", said)):
        said += (line := process.stdout.readline())
        assert line, said
    return address[0]


@contextlib.contextmanager
def console(folder, page, *arguments):
    with running(folder, "console", "--no-browser", "--port", 0, *arguments) as process:
        page.goto(address_of(process))
        yield process
    assert process.returncode == 0


def patient(folder, name, base=None, **rates):
    """A loaded machine must not end the episode."""
    profile, path = profiles.find_profile(name), folder / "profile.json"
    timeouts = profile.timeouts.model_copy(update={"recovery": PATIENCE})
    changes = {"timeouts": timeouts, "base": base, "rates": profile.rates.model_copy(update=rates)}
    path.write_text(profile.model_copy(update=changes).model_dump_json())
    return path


def arm(page, button="#arm", title="Armed"):
    """Clears a fault first. It takes two presses, which are no double click."""

    def act():
        if page.is_enabled("#clear"):
            page.click("#clear", timeout=5000)
        page.click(button, timeout=5000)
        page.wait_for_timeout(600)
        page.click(f"{button}.asking", timeout=2000)

    until(page, lambda: title in page.text_content("#headline"), act)


def press(page, button, part, text):
    until(page, lambda: text in page.text_content(part), lambda: page.click(button, timeout=5000))

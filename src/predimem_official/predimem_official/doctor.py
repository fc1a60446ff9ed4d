"""What `predimem doctor` examines: the checkout, its assets, its Python, and one scene built and drawn."""

import contextlib
from collections.abc import Iterator

from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem_official.checkout import ASSETS, UNKNOWN, Checkout
from predimem_official.environment import CAMERAS, SIDE, Benchmark
from predimem_official.policies import still
from predimem_official.protocols import ScoringProtocol
from predimem_official.tasks import NAMES, read_tasks

_REMEDY = "see docs/official.md"
_TESTED = {"robosuite": "1.4.1", "mujoco": "2.3.7"}


def examine(root: str, python: str, protocol_name: str) -> Iterator[Finding]:
    about = About("official", "checkout")
    try:
        checkout = Checkout.find(root)
        protocol = checkout.protocol(protocol_name)
        read_tasks(checkout.root)
        yield from _files(checkout, protocol)
        about = About("official", "python")
        benchmark = Benchmark.find(checkout.root, python, protocol.name)
        with contextlib.closing(benchmark.start()) as environment:
            found = ", ".join(map(" ".join, environment.versions.items()))
            if _TESTED.items() <= environment.versions.items():
                yield about.ok(found)
            else:
                pins = " ".join(map("==".join, _TESTED.items()))
                yield about.warning(f"{found}, whose physics may differ", f"install {pins} there")
            about = About("official", "scene")
            environment.reset(1, protocol.seed, protocol.steps)
            environment.step(still())
            if blank := [name for name in CAMERAS if not environment.render(name).any()]:
                yield about.failed(f"the camera {blank[0]} is black", "check the graphics driver, or set MUJOCO_GL")
            else:
                yield about.ok(f"{NAMES[0]} resets, steps, is scored, and renders at {SIDE}x{SIDE}")
    except PrediMemError as error:
        yield about.error(error, _REMEDY)


def _files(checkout: Checkout, protocol: ScoringProtocol) -> Iterator[Finding]:
    about, commit = About("official", "checkout"), checkout.commit()
    found = f"{checkout.root}, commit {commit}, with the scorer of the protocol {protocol.name}"
    if commit == UNKNOWN:
        yield about.warning(found, "clone it with git, so that results can name the commit")
    elif protocol.digest not in ("", checkout.digest(protocol)):
        yield about.warning(f"{found} but not its files", f"see `git status` there, and check out {protocol.commit}")
    elif commit.endswith("-modified"):
        yield about.warning(found, "see `git status` there: scores of changed files cannot be compared")
    else:
        yield about.ok(found)
    about = About("official", "assets")
    if commit == UNKNOWN:
        yield about.skipped("without git, only those of one scene are checked")
    elif missing := checkout.missing_assets():
        yield about.failed(
            f"{len(missing)} missing, such as {missing[0]}",
            f"run `git checkout -- {ASSETS}` in the checkout, or clone it again whole",
        )
    else:
        yield about.ok("every file of the commit is there")

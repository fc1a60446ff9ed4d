"""The checkout that episodes are generated in and drawn from, and the process that does both."""

import os
import re
from functools import cache

from predimem.core.errors import InputError
from predimem_official.checkout import PYTHON_VARIABLE, ROOT_VARIABLE
from predimem_official.environment import Benchmark, Environment
from predimem_official.protocols import PAPER

_OLDEST_MUJOCO = (2, 3, 7)
_running: dict[Benchmark, Environment] = {}


def find_benchmark() -> Benchmark:
    """From the environment's variables, since any command that reads a dataset may have to draw."""
    if unset := [name for name in (ROOT_VARIABLE, PYTHON_VARIABLE) if not os.environ.get(name, "").strip()]:
        raise InputError(
            "the official suite's episodes are generated and drawn in the authors' environment; "
            f"set {' and '.join(unset)} (docs/official.md)"
        )
    if (benchmark := Benchmark.find()).protocol is not PAPER:
        raise InputError(
            f"the Panda's expert and its data are for the scenes of the protocol {PAPER.name}; "
            f"run `git checkout {PAPER.commit}` in {benchmark.checkout.root}"
        )
    return benchmark


def environment_of(benchmark: Benchmark) -> Environment:
    """This process's, which ends with it. Scored episodes have another, since one that draws cannot render."""
    if benchmark not in _running or _running[benchmark].closed:
        environment = benchmark.start()
        version = environment.versions["mujoco"]
        if tuple(map(int, re.findall("[0-9]+", version))) < _OLDEST_MUJOCO:
            environment.close()
            raise InputError(
                f"{benchmark.python} has MuJoCo {version}, which is too old to generate or draw with; "
                "set it up as docs/official.md says"
            )
        _running[benchmark] = environment
    return _running[benchmark]


@cache
def scenes_digest(benchmark: Benchmark) -> str:
    return benchmark.checkout.digest(PAPER)

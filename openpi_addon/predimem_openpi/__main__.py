"""`python -m predimem_openpi train` and `serve`. Bad input exits with status 2."""

import contextlib
import logging
import os
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import tyro

from predimem_openpi.run import (
    RELEASED,
    InputError,
    Model,
    claim,
    claim_gpu,
    describe_dataset,
    find_released,
    read_run,
    started_from,
)


def train(  # noqa: PLR0913
    data: tyro.conf.Positional[Path],
    *,
    out: Path,
    model: Model = "pi05",
    cameras: tuple[str, ...] = (),
    steps: int | None = None,
    batch_size: int | None = None,
    workers: int = 2,
    fsdp_devices: int = 1,
    weights: str = "",
) -> None:
    """Fine-tune pi0.5 with openpi's trainer. Run again with the same --out, it resumes.

    Args:
        data: A LeRobot v2.1 data set, in SI units, or an export of RoboMemArena's episodes.
        out: The run's folder.
        model: debug is openpi's smallest model, untrained.
        cameras: The main camera, then the left and the right wrist's.
        steps: Training steps in all: 30,000, or 40,000 for the Panda.
        batch_size: Over all devices: 32, or 128 for the Panda.
        workers: Processes that load data.
        fsdp_devices: How many GPUs share one copy of the model.
        weights: The params folder to start from, in place of pi05_base.
    """
    if any(count is not None and count < 1 for count in (steps, batch_size, fsdp_devices)) or workers < 0:
        raise InputError("--steps, --batch-size and --fsdp-devices must be at least 1, and --workers at least 0")
    run = started_from(weights, describe_dataset(data, model, cameras))
    claim_gpu()

    import openpi
    from openpi.shared import normalize

    from predimem_openpi.config import train_config
    from predimem_openpi.stats import norm_stats

    trainer = Path(openpi.__file__).parents[2] / "scripts" / "train.py"
    if not trainer.is_file():
        raise InputError(f"openpi's trainer is not at {trainer}; install openpi from its repository, in editable mode")
    config = train_config(run, out, data, weights)
    config = replace(
        config,
        num_train_steps=steps or config.num_train_steps,
        batch_size=batch_size or config.batch_size,
        num_workers=workers,
        fsdp_devices=fsdp_devices,
    )
    stats = norm_stats(data, run, config.model.action_horizon)
    claim(out, run)
    # A resumed model must keep the scale that it has learned.
    if not (config.assets_dirs / run.robot / "norm_stats.json").exists():
        normalize.save(config.assets_dirs / run.robot, stats)
    runpy.run_path(str(trainer))["main"](config)


def serve(
    folder: tyro.conf.Positional[Path],
    *,
    step: int | None = None,
    released: bool = False,
    host: str = "127.0.0.1",
    port: int = 8000,
) -> None:
    """Serve a run. A Piper's has real-time chunking.

    Args:
        folder: The --out folder of train.
        step: Which checkpoint. The default is the last.
        released: The folder holds the paper's released weights, and is not a run.
        host: openpi's server checks no key, so leave loopback only on a network that you trust.
        port: For --policy ws://host:port.
    """
    run = RELEASED if released else read_run(folder)
    if released and step is not None:
        raise InputError("the released weights are one checkpoint; leave --step out")
    found = find_released(folder) if released else None
    # JAX would take three quarters of the GPU, which the planner may share.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

    from openpi.serving.websocket_policy_server import WebsocketPolicyServer

    from predimem_openpi.config import train_config
    from predimem_openpi.panda import PandaPolicy
    from predimem_openpi.policy import ContinuingPolicy

    config = train_config(run, folder)
    if found:
        checkpoint, stats = found
    else:
        steps = sorted(int(path.name) for path in config.checkpoint_dir.glob("*") if path.name.isdecimal())
        if not steps or (step is not None and step not in steps):
            raise InputError(f"{folder} has checkpoints for the steps {steps}; train it, or give one of them as --step")
        checkpoint = config.checkpoint_dir / str(steps[-1] if step is None else step)
        stats = checkpoint / "assets" / run.robot
    panda = run.robot == "panda"
    policy = PandaPolicy(run, config, checkpoint, stats) if panda else ContinuingPolicy(run, config, checkpoint)
    policy.warm_up()
    with contextlib.suppress(KeyboardInterrupt):
        WebsocketPolicyServer(policy, host, port, run.metadata(rtc=True)).serve_forever()


def main() -> None:
    logging.basicConfig(level=logging.INFO)
    try:
        tyro.extras.subcommand_cli_from_dict({"train": train, "serve": serve}, prog="python -m predimem_openpi")
    except (InputError, OSError) as error:
        print(f"error: {' '.join(str(error).split())}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


if __name__ == "__main__":
    main()

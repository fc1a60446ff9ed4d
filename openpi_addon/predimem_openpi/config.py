"""The fine-tuning config."""

from dataclasses import dataclass, replace
from pathlib import Path

from openpi import transforms
from openpi.models.model import BaseModelConfig
from openpi.models.pi0_config import Pi0Config
from openpi.policies.libero_policy import LiberoInputs, LiberoOutputs
from openpi.training import config, optimizer, weight_loaders

from predimem_openpi.run import ACTION, IMAGES, PANDA_IMAGES, PANDA_STATE, STATE, Run
from predimem_openpi.transforms import PiperInputs, PiperOutputs, relative_values

BASE_WEIGHTS = "gs://openpi-assets/checkpoints/pi05_base/params"


@dataclass(frozen=True, kw_only=True)
class PiperData(config.DataConfigFactory):
    run: Run

    def create(self, assets_dirs: Path, model_config: BaseModelConfig) -> config.DataConfig:
        columns = {
            "images": {name: IMAGES + name for name in self.run.cameras},
            "state": STATE,
            "actions": ACTION,
            "prompt": "prompt",
        }
        relative = relative_values(self.run)
        return replace(
            self.create_base_config(assets_dirs, model_config),
            repack_transforms=transforms.Group(inputs=[transforms.RepackTransform(columns)]),
            data_transforms=transforms.Group(
                inputs=[PiperInputs(self.run), transforms.DeltaActions(relative)],
                outputs=[transforms.AbsoluteActions(relative), PiperOutputs(self.run)],
            ),
            model_transforms=config.ModelTransformFactory()(model_config),
            action_sequence_keys=(ACTION,),
            prompt_from_task=True,
        )


@dataclass(frozen=True, kw_only=True)
class PandaData(config.DataConfigFactory):
    run: Run

    def create(self, assets_dirs: Path, model_config: BaseModelConfig) -> config.DataConfig:
        columns = {key: IMAGES + name for key, name in zip(PANDA_IMAGES, self.run.cameras, strict=True)}
        columns |= {PANDA_STATE: STATE, "actions": ACTION, "prompt": "prompt"}
        return replace(
            self.create_base_config(assets_dirs, model_config),
            repack_transforms=transforms.Group(inputs=[transforms.RepackTransform(columns)]),
            data_transforms=transforms.Group(inputs=[LiberoInputs(model_config.model_type)], outputs=[LiberoOutputs()]),
            model_transforms=config.ModelTransformFactory()(model_config),
            action_sequence_keys=(ACTION,),
            prompt_from_task=True,
        )


def train_config(run: Run, folder: Path, data: Path | None = None, weights: str = "") -> config.TrainConfig:
    """Serving needs no `data`."""
    model = {
        "pi05": Pi0Config(pi05=True),
        "pi05_lora": Pi0Config(pi05=True, paligemma_variant="gemma_2b_lora", action_expert_variant="gemma_300m_lora"),
        "debug": config.get_config("debug_pi05").model,
    }[run.model]
    weights = weights or ("" if run.model == "debug" else BASE_WEIGHTS)
    columns = PandaData if run.robot == "panda" else PiperData
    assets = config.AssetsConfig(asset_id=run.robot)
    train = config.TrainConfig(
        name=f"pi05_{run.robot}",
        exp_name="checkpoints",
        model=model,
        # LeRobot joins the id to its home folder, so an absolute path stays as it is.
        data=columns(repo_id=str((data or folder).resolve()), assets=assets, run=run),
        weight_loader=weight_loaders.CheckpointWeightLoader(weights) if weights else weight_loaders.NoOpWeightLoader(),
        freeze_filter=model.get_freeze_filter(),
        ema_decay=0.99 if run.model == "pi05" else None,
        assets_base_dir=str(folder),
        checkpoint_base_dir=str(folder),
        resume=True,
        wandb_enabled=False,
        policy_metadata=run.metadata(rtc=False),
    )
    return _as_the_authors(train) if run.robot == "panda" else train


def _as_the_authors(train: config.TrainConfig) -> config.TrainConfig:
    """The values that RoboMemArena gives for its pi0.5. That model does not see the state."""
    return replace(
        train,
        model=replace(train.model, action_horizon=10, discrete_state_input=False),
        num_train_steps=40_000,
        batch_size=128,
        lr_schedule=optimizer.CosineDecaySchedule(
            warmup_steps=10_000, peak_lr=5e-5, decay_steps=1_000_000, decay_lr=5e-5
        ),
        ema_decay=train.ema_decay and 0.999,
    )

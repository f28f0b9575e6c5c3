"""Gradient descent that can stop at any time and later go on to exactly the same result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from auditory.networks.lstm import Network, read_tensors, write_tensors
from auditory.networks.mixtures import Mixtures, Probes

BATCH, VARIED_BATCH = 16, 64
LEARNING_RATE = 0.005
#: On this scale the thesis's 0.01 outweighs the error, and the network learns almost nothing.
L2_WEIGHT = 1e-6
CHECKPOINT_EVERY = 100
_SETTLING_SHARE = 0.3
_CURVE_CLIPS = 128


@dataclass(frozen=True)
class Stage:
    """Supervised stages recover the target, and the others reconstruct the mixture."""

    iterations: int
    supervised: bool
    context: str = "none"
    varied: bool = False  # learns from ever new mixtures, and not from the experiment's


def errors(network: Network, data: Mixtures, probes: Probes, stage: Stage, rows: Tensor) -> Tensor:
    wanted = probes.clean_logs if stage.supervised else probes.mixed_logs
    return network.errors(network(probes.mixed_logs[rows], data.context(stage.context, rows)), wanted[rows])


@torch.no_grad()
def measure(network: Network, data: Mixtures, probes: Probes, stage: Stage, *, every: int = 1) -> Tensor:
    """The error of each clip, or of one in `every`."""
    batches = torch.arange(0, len(data.targets), every).split(_CURVE_CLIPS)
    return torch.cat([errors(network, data, probes, stage, rows) for rows in batches])


def train(
    network: Network,
    data: Mixtures,
    stages: Sequence[Stage],
    *,
    checkpoint: Path,
    tick: Callable[[], object],
) -> list[dict[str, Any]]:
    """Returns the learning curve. `tick` is called for each iteration, done now or before."""
    network.standardise_for(data.train.mixed_logs)
    # Adam adds weight_decay × weight to the gradient, and that of the penalty is 2 λ × weight.
    groups: list[dict[str, Any]] = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": 2 * L2_WEIGHT},
        {"params": [p for p in network.parameters() if p.ndim == 1]},
    ]
    optimiser = torch.optim.Adam(groups, fused=True)
    curve = _restore(checkpoint, network, optimiser) if checkpoint.exists() else []
    done = curve[-1]["iteration"] if curve else 0
    steps = [(stage, left) for stage in stages for left in range(stage.iterations, 0, -1)]
    for iteration, (stage, left) in enumerate(steps, 1):
        tick()
        if iteration <= done:
            continue
        if left == stage.iterations:
            optimiser.state.clear()
        for group in optimiser.param_groups:
            group["lr"] = LEARNING_RATE * min(1, left / (_SETTLING_SHARE * stage.iterations))
        # Counting from the stage's end gives every variant of a seed the same batches.
        rng = np.random.default_rng([data.seed, stage.supervised, left])
        if stage.varied:
            probes, rows = Probes(*data.variety.draw(VARIED_BATCH, rng)), torch.arange(VARIED_BATCH)
        else:
            probes, rows = data.train, torch.from_numpy(rng.integers(len(data.targets), size=BATCH))
        optimiser.zero_grad()
        errors(network, data, probes, stage, rows).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        if (left - 1) % CHECKPOINT_EVERY == 0:
            curve.append(
                {"iteration": iteration, "supervised": stage.supervised} | _losses(network, data, stage)
            )
            _save(checkpoint, network, optimiser, curve)
    return curve


def _losses(network: Network, data: Mixtures, stage: Stage) -> dict[str, float]:
    every = max(len(data.targets) // _CURVE_CLIPS, 1)
    return {
        f"{name}_loss": float(measure(network, data, probes, stage, every=every).mean())
        for name, probes in (("train", data.train), ("test", data.test))
    }


def _save(path: Path, network: Network, optimiser: torch.optim.Optimizer, curve: list[dict]) -> None:
    moments = {
        f"{name}/{key}": value
        for name, parameter in network.named_parameters()
        for key, value in optimiser.state[parameter].items()
    }
    write_tensors(path, network.state_dict() | moments, {"curve": curve})


def _restore(path: Path, network: Network, optimiser: torch.optim.Optimizer) -> list[dict]:
    tensors, notes = read_tensors(path)
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    for name, parameter in network.named_parameters():
        optimiser.state[parameter] = {
            key: tensors[f"{name}/{key}"] for key in ("step", "exp_avg", "exp_avg_sq")
        }
    return notes["curve"]

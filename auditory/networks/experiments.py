"""Montazeri's experiments 4-1 (auto-encoder) and 4-2 (enhancer), over several seeds."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from auditory.errors import EarbenchError
from auditory.networks.cleaning import clean_clips
from auditory.networks.lstm import EncoderDecoder, Masker, Network, read_tensors, save_network
from auditory.networks.mixtures import Mixtures
from auditory.networks.spectrogram import BINS, RATE_HZ
from auditory.networks.training import Stage, measure, train
from auditory.quality import MEASURES, installed
from auditory.sound import Sound

CONTEXTS = ("none", "single", "multiple")
_SCORED_CLIPS = 250

Scores = dict[str, float | None]
#: A trained network's variant, seed, scores and learning curve.
Result = dict[str, Any]


@dataclass(frozen=True)
class Variant:
    name: str
    design: type[Network]
    layers: int
    stages: tuple[Stage, ...]
    score: Callable[[Network, Mixtures, Stage], Scores]

    @property
    def iterations(self) -> int:
        return sum(stage.iterations for stage in self.stages)


def autoencoder_variants(iterations: int) -> list[Variant]:
    return [
        Variant(_name(context), EncoderDecoder, 3, (Stage(iterations, False, context),), _distances)
        for context in CONTEXTS
    ]


def enhancer_variants(iterations: int) -> list[Variant]:
    """The thesis's three kinds of pre-training, none at all, and Earbench's two masks."""
    recover = Stage(iterations, True)
    return [
        *(
            Variant(_name(context), EncoderDecoder, 2, (Stage(iterations, False, context), recover), _quality)
            for context in CONTEXTS
        ),
        Variant("supervised", EncoderDecoder, 2, (recover,), _quality),
        Variant("mask", Masker, 2, (recover,), _quality),
        Variant("general", Masker, 2, (replace(recover, varied=True),), _quality),
    ]


def _name(context: str) -> str:
    return "no-context" if context == "none" else context


def model_path(folder: Path, variant: str, seed: int) -> Path:
    return folder / "models" / f"{variant}-{seed}.safetensors"


def run(
    variants: Sequence[Variant],
    targets: Tensor,
    folder: Path,
    *,
    noise: str,
    seeds: int,
    tick: Callable[[], object] = lambda: None,
) -> list[Result]:
    """Train each variant with each seed. Work already in `folder` is kept, and continued."""
    _claim(folder, variants[0], targets, noise)
    results = []
    for seed in range(1, seeds + 1):
        data = Mixtures(targets, noise, seed)
        for variant in variants:
            path = model_path(folder, variant.name, seed)
            if path.exists():
                for _ in range(variant.iterations):
                    tick()
            else:
                _train_and_save(variant, data, path, tick)
            results.append(read_tensors(path)[1])
    return results


def _claim(folder: Path, variant: Variant, targets: Tensor, noise: str) -> None:
    """A folder holds one experiment, or resuming would mix the results of two."""
    settings = {
        "experiment": "enhancer" if variant.stages[-1].supervised else "autoencoder",
        "iterations": variant.stages[-1].iterations,
        "noise": noise,
        "speech": hashlib.sha256(targets.numpy().tobytes()).hexdigest()[:16],
    }
    path = folder / "models" / "settings.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings), encoding="utf-8")
    before = json.loads(path.read_text(encoding="utf-8"))
    if changed := [f"{key} ({before.get(key)})" for key in settings if before.get(key) != settings[key]]:
        raise EarbenchError(
            f"{folder} holds a run with other settings: {', '.join(changed)}. Use a new folder."
        )


def _train_and_save(variant: Variant, data: Mixtures, path: Path, tick: Callable[[], object]) -> None:
    with torch.random.fork_rng():
        torch.manual_seed(data.seed)
        network = variant.design(variant.layers)
    checkpoint = path.with_suffix(".checkpoint")
    curve = train(network, data, variant.stages, checkpoint=checkpoint, tick=tick)
    scores = variant.score(network, data, variant.stages[-1])
    save_network(
        network, path, {"variant": variant.name, "seed": data.seed, "scores": scores, "curve": curve}
    )
    checkpoint.unlink()


def _distances(network: Network, data: Mixtures, stage: Stage) -> Scores:
    """The mean distance of equation 4.17, in standard deviations of the log magnitudes."""
    cases = {
        "train": (data.train, stage),
        "test": (data.test, stage),
        "test_without_context": (data.test, replace(stage, context="none")),
    }
    return {
        name: float((2 * BINS * measure(network, data, *case)).sqrt().mean()) for name, case in cases.items()
    }


def _quality(network: Network, data: Mixtures, stage: Stage) -> Scores:
    scores: Scores = {
        "train_loss": float(measure(network, data, data.train, stage).mean()),
        "test_loss": float(measure(network, data, data.test, stage).mean()),
    }
    # One clip is too short for the measures, so a sample of them is joined.
    rows = torch.randperm(len(data.targets), generator=torch.Generator().manual_seed(0))[:_SCORED_CLIPS]
    clean, mixed, enhanced = (
        Sound(clips.flatten().double().numpy(), RATE_HZ)
        for clips in (
            data.test.clean[rows],
            data.test.mixed[rows],
            clean_clips(network, data.test.mixed[rows]),
        )
    )
    for name in filter(installed, ("stoi", "pesq")):
        scores |= {f"{name}_mixture": MEASURES[name](clean, mixed), name: MEASURES[name](clean, enhanced)}
    return scores

"""The networks of Montazeri's chapter 4, and their files."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from auditory.errors import EarbenchError
from auditory.networks.spectrogram import BINS

UNITS = 80
_FORGET_BIAS = 3.0
_MAX_LAYERS = 8


class Network(nn.Module):
    """Maps log magnitudes (clips, frames, bins) to log magnitudes. Inside, they are standardised."""

    kind: str
    centre: Tensor
    spread: Tensor

    def __init__(self, layers: int) -> None:
        super().__init__()
        self.layers = layers
        self.encoder = nn.LSTM(BINS, UNITS, layers, batch_first=True)
        self.output = nn.Linear(UNITS, BINS)
        self.register_buffer("centre", torch.zeros(BINS))
        self.register_buffer("spread", torch.ones(()))

    def standardise_for(self, logs: Tensor) -> None:
        self.centre = logs.mean(dim=(0, 1))
        self.spread = (logs - self.centre).std()

    def errors(self, output: Tensor, wanted: Tensor) -> Tensor:
        """Each clip's loss without the penalty on weights: half the mean squared error (equation 4.18)."""
        return ((output - wanted) / self.spread).square().mean(dim=(1, 2)) / 2


class EncoderDecoder(Network):
    """The thesis's design: the decoder gets only the encoder's last state, and then its own output."""

    kind = "encoder-decoder"

    def __init__(self, layers: int) -> None:
        super().__init__(layers)
        self.decoder = nn.ModuleList(nn.LSTMCell(UNITS if n else BINS, UNITS) for n in range(layers))
        # Forget gates start open, or the start of a word would be lost before the decoder begins.
        for name, parameter in self.named_parameters():
            if "bias_hh" in name:
                nn.init.constant_(parameter[UNITS : 2 * UNITS], _FORGET_BIAS)

    def forward(self, probe: Tensor, context: Tensor | None = None) -> Tensor:
        heard = probe if context is None else torch.cat([context, probe], dim=1)
        _, (hidden, memory) = self.encoder((heard - self.centre) / self.spread)
        states = list(zip(hidden, memory, strict=True))
        frames = [torch.zeros(len(probe), BINS)]
        for _ in range(probe.shape[1]):
            signal = frames[-1]
            for layer, cell in enumerate(self.decoder):
                states[layer] = cell(signal, states[layer])
                signal = states[layer][0]
            frames.append(self.output(signal))
        return torch.stack(frames[1:], dim=1) * self.spread + self.centre


class Masker(Network):
    """The same encoder with no decoder: each frame's state sets how much of that frame is kept."""

    kind = "mask"

    def forward(self, probe: Tensor, context: None = None) -> Tensor:
        states, _ = self.encoder((probe - self.centre) / self.spread)
        return torch.log1p(torch.expm1(probe) * torch.sigmoid(self.output(states)))


def write_tensors(path: Path, tensors: dict[str, Tensor], notes: dict[str, Any]) -> None:
    """A safetensors file holds numbers and text, and no code. It appears whole or not at all."""
    partial = path.with_name(f"{path.name}.partial")
    save_file(tensors, partial, metadata={"earbench": json.dumps(notes)})
    partial.replace(path)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    if not path.is_file():
        raise EarbenchError(f"There is no model at {path}. Train one with: earbench model enhancer train")
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
            return tensors, dict(json.loads(file.metadata()["earbench"]))
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _not_a_model(path) from error


def save_network(network: Network, path: Path, notes: dict[str, Any]) -> None:
    write_tensors(path, network.state_dict(), notes | {"kind": network.kind, "layers": network.layers})


def load_network(path: Path) -> Network:
    tensors, notes = read_tensors(path)
    design = next((each for each in (EncoderDecoder, Masker) if each.kind == notes.get("kind")), None)
    if design is None or notes.get("layers") not in range(1, _MAX_LAYERS + 1):
        raise _not_a_model(path)
    network = design(int(notes["layers"]))
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        raise _not_a_model(path) from error
    if not (all(tensor.isfinite().all() for tensor in tensors.values()) and network.spread > 0):
        raise EarbenchError(f"{path.name} is damaged: some of its weights are not usable numbers.")
    return network


def _not_a_model(path: Path) -> EarbenchError:
    return EarbenchError(f"{path.name} is not a model saved by earbench model enhancer.")

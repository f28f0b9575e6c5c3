"""A Piper voice run through onnxruntime, with each symbol's duration laid open."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from auditory.corpus import SPEECH_RATE_HZ
from auditory.errors import EarbenchError
from auditory.extras import require_extra
from auditory.sound import Sound

REPOSITORY = "rhasspy/piper-voices"
MODEL = "en/en_US/john/medium/en_US-john-medium.onnx"
FRAME_SAMPLES = 256
FRAME_S = FRAME_SAMPLES / SPEECH_RATE_HZ
_START, _BLANK, _END = 1, 0, 2

#: One row for the start, each symbol and the end: its own frames, then those of the blank after it.
Frames = NDArray[np.int64]


class Synthesiser:
    """Speaks IPA symbols. It draws no noise, so the same input gives the same samples."""

    def __init__(self, model_path: Path, ids: dict[str, list[int]]) -> None:
        import onnx
        import onnxruntime
        from google.protobuf.message import DecodeError

        self._ids = ids
        try:
            model = onnx.load(model_path, load_external_data=False)
            rounding = next(node for node in model.graph.node if node.op_type == "Ceil")
        except (DecodeError, StopIteration) as error:
            raise EarbenchError(f"{model_path.name} is not a Piper voice.") from error
        # Cut the graph where it rounds durations: the model's own come out, and ours go in.
        self._frames_input, rounding.output[0] = rounding.output[0], "natural_frames"
        for port, name in ((model.graph.input, self._frames_input), (model.graph.output, "natural_frames")):
            port.append(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 1, None]))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # threads would change the order of sums, and so the samples
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def natural_frames(self, symbols: str) -> Frames:
        """How long the voice would make each symbol."""
        brief = np.zeros((len(symbols) + 2, 2), dtype=np.int64)
        brief[0] = 1
        return np.append(self._run("natural_frames", symbols, brief), 0).astype(np.int64).reshape(-1, 2)

    def speak(self, symbols: str, frames: Frames) -> Sound:
        return Sound(self._run("output", symbols, frames).astype(np.float64), SPEECH_RATE_HZ)

    def _run(self, output: str, symbols: str, frames: Frames) -> NDArray[np.float32]:
        if unknown := sorted(set(symbols) - set(self._ids)):
            raise EarbenchError(f"The voice has no phoneme {' or '.join(unknown)}.")
        ids = [_START, _BLANK, *(i for symbol in symbols for i in (*self._ids[symbol], _BLANK)), _END]
        inputs = {
            "input": np.array([ids], dtype=np.int64),
            "input_lengths": np.array([len(ids)], dtype=np.int64),
            "scales": np.array([0, 1, 0], dtype=np.float32),
            self._frames_input: frames.reshape(1, 1, -1)[..., :-1].astype(np.float32),
        }
        return self._session.run([output], inputs)[0].ravel()


def load_voice(model_path: Path | None = None) -> Synthesiser:
    """The bundled corpora's voice, fetched once from Hugging Face, or a 22,050 Hz Piper voice on disk."""
    require_extra("voice", "gruut_lang_en", "huggingface_hub", "onnx", "onnxruntime")
    model_path = model_path or _download()
    settings_path = Path(f"{model_path}.json")
    try:
        settings = json.loads(settings_path.read_text(encoding="utf-8"))
        rate_hz, ids = settings["audio"]["sample_rate"], settings["phoneme_id_map"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise EarbenchError(f"A Piper voice needs its settings beside it, in {settings_path}.") from error
    if rate_hz != SPEECH_RATE_HZ or settings.get("num_speakers", 1) != 1:
        raise EarbenchError(f"{model_path.name} must be a voice of one speaker at {SPEECH_RATE_HZ:,} Hz.")
    return Synthesiser(model_path, ids)


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(REPOSITORY, f"{MODEL}.json")
        return Path(hf_hub_download(REPOSITORY, MODEL))
    except OSError as error:
        raise EarbenchError(
            f"The voice could not be fetched from {REPOSITORY} on Hugging Face. Check the network, or copy "
            f"{Path(MODEL).name} and its .json file here and pass --model."
        ) from error

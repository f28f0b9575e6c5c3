"""What trained enhancers do to rhyme words in speech-shaped noise at 0 dB, and how fast.

python benchmarks/enhancer.py MODEL...
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch

from auditory.corpus import bundled
from auditory.networks.enhancer import enhance, load_enhancer
from auditory.noise import speech_shaped_noise
from auditory.quality import stoi
from auditory.sound import concatenate

TRIAL_S = 1.2


def main(models):
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    words = [word.sound.placed(at_s=0.3, duration_s=TRIAL_S) for word in bundled("rhyme").values()]
    mixtures = [
        word + speech_shaped_noise(TRIAL_S, word.rate_hz, rng).at_level(word.active_level_db_spl)
        for word in words
    ]
    clean = concatenate(words)
    print(f"unprocessed: STOI {stoi(clean, concatenate(mixtures)):.3f}")
    for model in map(Path, models):
        load_enhancer(model)
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        enhanced = concatenate([enhance(mixture, model) for mixture in mixtures])
        cpu_s, wall_s = time.process_time() - cpu_s, time.perf_counter() - wall_s
        print(
            f"{model}: STOI {stoi(clean, enhanced):.3f}, {cpu_s:.1f} s CPU, {wall_s:.1f} s wall, "
            f"{clean.duration_s / cpu_s:.0f} times real time"
        )


if __name__ == "__main__":
    main(sys.argv[1:])

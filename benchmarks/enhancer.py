"""What trained enhancers do to the STOI of speech that they never heard, at 0 dB SNR, and how fast.

    python benchmarks/enhancer.py MODEL... [--speech FILE_OR_FOLDER...]

Without --speech it takes the rhyme words.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from auditory import noise
from auditory.corpus import bundled
from auditory.files import read_mono, sound_files
from auditory.networks.enhancer import enhance, load_enhancer
from auditory.networks.mixtures import split_sentences
from auditory.networks.spectrogram import RATE_HZ
from auditory.quality import stoi
from auditory.sound import concatenate

MASKERS = {
    "speech-shaped": lambda duration_s, rng: noise.speech_shaped_noise(duration_s, RATE_HZ, rng),
    "white": lambda duration_s, rng: noise.white_noise(duration_s, RATE_HZ, rng),
    "babble": lambda duration_s, rng: noise.babble(duration_s, rng, corpus=split_sentences()[1]),
    "talker": lambda duration_s, rng: noise.speech_excerpt(duration_s, rng, corpus=split_sentences()[1]),
}


def main(models, speech):
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    sounds = map(read_mono, sound_files(speech)) if speech else (w.sound for w in bundled("rhyme").values())
    trials = [one.resampled(RATE_HZ).placed(at_s=0.35, duration_s=one.duration_s + 0.45) for one in sounds]
    heard = {
        name: [
            one + masker(one.duration_s, rng).like(one).at_level(one.active_level_db_spl) for one in trials
        ]
        for name, masker in MASKERS.items()
    } | {"quiet": trials}
    clean = concatenate(trials)
    scores = {"unprocessed": {name: stoi(clean, concatenate(own)) for name, own in heard.items()}}
    for model in models:
        load_enhancer(model)
        cpu_s, wall_s = time.process_time(), time.perf_counter()
        enhanced = {name: concatenate([enhance(one, model) for one in own]) for name, own in heard.items()}
        cpu_s, wall_s = time.process_time() - cpu_s, time.perf_counter() - wall_s
        speed = len(heard) * clean.duration_s / cpu_s
        print(f"{model}: {cpu_s:.1f} s CPU, {wall_s:.1f} s wall, {speed:.0f} times real time")
        scores[model] = {name: stoi(clean, sound) for name, sound in enhanced.items()}
    print(pd.DataFrame(scores).T.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--speech", nargs="+", type=Path)
    main(**vars(parser.parse_args()))

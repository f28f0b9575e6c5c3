"""Speed of matching pursuit, the kernel study, STOI, the Hebbian comparison and the stimulus sounds.

python benchmarks/kernels.py [pursuit] [length] [study] [stoi] [hebbian] [sounds]
"""

import resource
import sys
import tempfile
import time
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from auditory.kernels import pursue
from auditory.kernels.coding import CODING_DB_SPL
from auditory.kernels.dictionary import RATE_HZ, load_dictionary
from auditory.kernels.learning import bundled_split
from auditory.noise import speech_excerpt, speech_shaped_noise, white_noise

DICTIONARIES = ("gammatone", "learned")


def timed(function, repeats=1):
    """The last result, and the mean CPU and wall time in seconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    for _ in range(repeats):
        result = function()
    return result, (time.process_time() - cpu) / repeats, (time.perf_counter() - wall) / repeats


def speech(duration_s, seed=0):
    """Running speech that the learned dictionary never heard, at RMS 0.1."""
    excerpt = speech_excerpt(duration_s, np.random.default_rng(seed), corpus=bundled_split()[1])
    return excerpt.resampled(RATE_HZ).at_level(CODING_DB_SPL)


def full_search(samples, kernels, atoms):
    """Every correlation afresh for every atom, as in the thesis's code."""
    from scipy.signal import fftconvolve

    residual, found = samples.copy(), []
    for _ in range(atoms):
        correlations = [fftconvolve(residual, kernel[::-1], mode="valid") for kernel in kernels]
        onsets = [np.abs(row).argmax() for row in correlations]
        best = int(np.argmax([abs(row[onset]) for row, onset in zip(correlations, onsets, strict=True)]))
        residual[onsets[best] :][: len(kernels[best])] -= correlations[best][onsets[best]] * kernels[best]
        found.append((best, onsets[best]))
    return found


def pursuit():
    samples = speech(3).samples
    for name in DICTIONARIES:
        kernels = load_dictionary(name)
        pursue(samples, kernels)
        full_search(samples, kernels, 1)
        code, cpu, wall = timed(partial(pursue, samples, kernels), 20)
        found, full_cpu, full_wall = timed(partial(full_search, samples, kernels, len(code) // 10))
        assert found == list(zip(code.kernel, code.onset, strict=True))[: len(found)]
        scale = len(code) / len(found)
        print(
            f"3 s, {name}: {len(code):,} atoms in {1000 * cpu:.0f} ms CPU, {1000 * wall:.0f} ms wall. "
            f"Full search, from its first tenth: {full_cpu * scale:.0f} s CPU, {full_wall * scale:.0f} s wall. "
            f"Ratio {full_cpu * scale / cpu:,.0f}."
        )
        atoms = np.array([100, 250, 500])
        clips = [utterance.sound.resampled(RATE_HZ) for utterance in bundled_split()[1].values()]
        curves = [
            pursue(clip.samples, kernels, 0, max_atoms=round(500 * clip.duration_s)).srr_db(
                np.rint(atoms * clip.duration_s).astype(int)
            )
            for clip in clips
        ]
        print(
            f"  SRR on held-out sentences at {atoms} kernels a second: {np.mean(curves, axis=0).round(1)} dB"
        )


def one_length(duration_s):
    kernels, samples = load_dictionary("learned"), speech(duration_s).samples
    pursue(samples[:RATE_HZ], kernels)
    code, cpu, wall = timed(lambda: pursue(samples, kernels))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{duration_s} s: {len(code):,} atoms in {cpu:.2f} s CPU, {wall:.2f} s wall; "
        f"{1000 * cpu / duration_s:.1f} ms CPU a second; the process peaked at {peak_mb:.0f} MB."
    )


def length():
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for line in pool.imap(one_length, (6, 60, 600)):
            print(line)


def study():
    from analysis.kernels.report import write_report
    from analysis.kernels.study import Study

    # The thesis had 100 utterances of 3 to 6 s.
    clips = {
        f"clip-{index}": speech(length_s, index) for index, length_s in enumerate(np.linspace(3, 6, 100))
    }
    plan = Study(load_dictionary("learned"), speech=clips, measures=["stoi"])
    tenth = Study(plan.kernels, speech=dict(list(clips.items())[5::10]), measures=["stoi"])
    _, cpu, _ = timed(lambda: list(tenth.run(workers=1)))
    print(f"1,600 noisy reconstructions with STOI: {10 * cpu:.0f} s CPU, from a tenth of them.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        _, _, wall = timed(lambda: write_report(plan, list(plan.run()), Path(folder), dictionary="learned"))
    print(f"  All of them and the report, on all cores: {wall:.0f} s wall.")


def stoi():
    import pystoi

    from auditory import quality

    for duration_s in (3, 60):
        clean = speech(duration_s)
        noisy = clean + white_noise(duration_s, RATE_HZ, np.random.default_rng(0)).at_level(CODING_DB_SPL)
        ours, cpu, wall = timed(lambda a=clean, b=noisy: quality.stoi(a, b), 10)
        theirs, peer_cpu, _ = timed(lambda a=clean, b=noisy: pystoi.stoi(a.samples, b.samples, RATE_HZ), 10)
        print(
            f"STOI of {duration_s} s: {ours:.4f} in {1000 * cpu:.1f} ms CPU, {1000 * wall:.1f} ms wall. "
            f"pystoi: {theirs:.4f} in {1000 * peer_cpu:.1f} ms CPU. Ratio {peer_cpu / cpu:.1f}."
        )


def hebbian():
    from analysis.networks.hebbian import compare, write_report

    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        _, cpu, wall = timed(lambda: write_report(compare(rng), rng, Path(folder)))
    print(f"Hebbian comparison with its report: {cpu:.1f} s CPU, {wall:.1f} s wall.")


def sounds():
    from auditory.bubbles import cut_bubbles, draw_centres
    from auditory.novel import NovelSounds
    from auditory.processors import BinaryMask, KernelCoder, Vocoder

    rng, novel = np.random.default_rng(0), NovelSounds()
    voice, noise = speech_excerpt(1, rng), speech_shaped_noise(1, 22_050, rng)
    centres = draw_centres(rng, bubbles_per_s=15, duration_s=1, high_hz=8000)
    for name, function in {
        "novel sound of 300 ms": lambda: novel.synthesise(novel.draw(rng), rng),
        "speech-shaped noise of 1 s": lambda: speech_shaped_noise(1, 22_050, rng),
        "bubbles in 1 s": lambda: cut_bubbles(noise, centres),
        "vocoder on 1 s": lambda: Vocoder()(voice, noise),
        "binary mask on 1 s": lambda: BinaryMask()(voice, noise),
        "kernel coder on 1 s": lambda: KernelCoder()(voice, noise),
    }.items():
        function()
        _, cpu, wall = timed(function, 50)
        print(f"{name}: {1000 * cpu:.2f} ms CPU, {1000 * wall:.2f} ms wall.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pursuit, length, stoi, hebbian, sounds, study)}
    for name in sys.argv[1:] or parts:
        parts[name]()

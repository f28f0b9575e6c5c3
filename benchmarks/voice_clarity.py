"""How many rhyme words two neural recognisers tell from their partners. Needs torch and transformers.

python -m benchmarks.voice_clarity
"""

import numpy as np
import torch
from transformers import AutoProcessor, Wav2Vec2ForCTC, WhisperForConditionalGeneration

from auditory.corpus import bundled

RATE_HZ = 16_000


def wav2vec2(name):
    model, tokenizer = Wav2Vec2ForCTC.from_pretrained(name), AutoProcessor.from_pretrained(name).tokenizer

    def choose(samples, words):
        samples = np.pad(samples, 2400)
        samples = samples / samples.std() + 0.003 * np.random.default_rng(0).normal(size=len(samples))
        logs = model(torch.tensor(samples[None], dtype=torch.float32)).logits[0].log_softmax(-1)

        def cost(word):
            letters = torch.tensor(tokenizer.convert_tokens_to_ids([*word.upper(), "|"]))
            lengths = torch.tensor(len(logs)), torch.tensor(len(letters))
            return torch.nn.functional.ctc_loss(logs, letters, *lengths, reduction="sum")

        return min(words, key=cost)

    return choose


def whisper(name):
    model, processor = (
        WhisperForConditionalGeneration.from_pretrained(name),
        AutoProcessor.from_pretrained(name),
    )
    prompt = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    prompt = processor.tokenizer.convert_tokens_to_ids(prompt)

    def choose(samples, words):
        features = processor(np.pad(samples, 4000), sampling_rate=RATE_HZ, return_tensors="pt").input_features
        heard = model.model.encoder(features)

        def cost(word):
            spelling = processor.tokenizer.encode(f" {word.capitalize()}.", add_special_tokens=False)
            logits = model(
                encoder_outputs=heard, decoder_input_ids=torch.tensor([prompt + spelling[:-1]])
            ).logits
            return torch.nn.functional.cross_entropy(
                logits[0, len(prompt) - 1 :], torch.tensor(spelling), reduction="sum"
            )

        return min(words, key=cost)

    return choose


def main():
    words = bundled("rhyme").values()
    for load, name in ((wav2vec2, "facebook/wav2vec2-base-960h"), (whisper, "openai/whisper-tiny")):
        choose = load(name)
        with torch.inference_mode():
            missed = [
                word.text
                for word in words
                if choose(word.sound.resampled(RATE_HZ).samples, word.labels["pair"].split("/")) != word.text
            ]
        print(f"{name}: {len(words) - len(missed)} of {len(words)}. Missed: {', '.join(missed) or 'none'}")


if __name__ == "__main__":
    main()

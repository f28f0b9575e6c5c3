import numpy as np
import pytest
from numpy.random import default_rng

from auditory.networks.hebbian import RULES, SOUNDS, enhancement, features, outputs, train


def sounds(count):
    rng = default_rng(0)
    return np.array([SOUNDS.synthesise(SOUNDS.draw(rng), rng).at_level(60).samples for _ in range(count)])


def mixtures():
    target, *maskers = sounds(6)
    return features(target + maskers)


def one_step_at_a_time(rule, inputs, weights):
    """The rules on the whole feature vectors, as docs/hebbian.md states them."""
    inputs = inputs / np.linalg.norm(inputs, axis=1, keepdims=True)
    memory, lateral = inputs[-1], 0.0
    for epoch in range(1, 71):
        rate = 0.1 if epoch < 30 else 0.05
        for heard in inputs:
            both = np.array([heard, memory])
            out = weights @ both
            if rule == "hebbian":
                weights = weights + rate * (out @ both.T - np.tril(out @ out.T) @ weights)
            else:
                lateral = np.clip(lateral - rate * np.corrcoef(out)[0, 1], -0.95, 0.95)
                weights = np.linalg.inv([[1, -lateral], [-lateral, 1]])
            memory = 0.9 * memory + 0.1 * heard
            memory /= np.linalg.norm(memory)
    return weights, memory


@pytest.mark.parametrize("rule", RULES)
def test_training_follows_the_rules_written_out(rule):
    weights, memory = train(rule, mixtures(), default_rng(1))
    expected_weights, expected_memory = one_step_at_a_time(rule, mixtures(), weights[0])
    assert memory.shape == (71, 1728)
    assert np.allclose(weights[-1], expected_weights)
    assert np.allclose(memory[-1], expected_memory)


def test_the_hebbian_network_finds_the_principal_components():
    weights, _ = train("hebbian", mixtures(), default_rng(1))
    assert weights[-1, 0] == pytest.approx([0.5**0.5] * 2, abs=0.01)
    assert weights[-1, 0] @ weights[-1, 1] == pytest.approx(0, abs=0.02)


def test_the_anti_hebbian_network_decorrelates_its_outputs():
    weights, memory = train("anti-hebbian", mixtures(), default_rng(1))
    before, after = (
        np.mean([np.corrcoef(outputs(weights[epoch], memory[epoch], heard))[0, 1] for heard in mixtures()])
        for epoch in (0, -1)
    )
    assert before > 0.4
    assert abs(after) < 0.1


def test_a_network_that_passes_its_input_on_enhances_nothing():
    assert enhancement(np.eye(2), mixtures()[0], sounds(3)) == pytest.approx([0, 0, 0])

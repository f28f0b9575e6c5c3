"""Abstract drawings: hard to name, and easy to tell apart because a pair never shares a kind of outline."""

import numpy as np
from numpy.typing import NDArray

from app.paradigms._task import Picture

_CENTRE = 50 + 50j


def drawing_pair(rng: np.random.Generator) -> list[Picture]:
    return [_KINDS[kind](rng) for kind in rng.permutation(len(_KINDS))[:2]]


def _ring(rng: np.random.Generator, count: int | np.integer, radii: tuple[float, float]) -> NDArray:
    """Points round the centre, as complex numbers."""
    turns = (np.arange(count) + rng.uniform(-0.3, 0.3, count)) / count + rng.random()
    return _CENTRE + rng.uniform(*radii, count) * np.exp(2j * np.pi * turns)


def _xy(point: complex) -> str:
    return f"{point.real:.1f} {point.imag:.1f}"


def _polygon(points: NDArray) -> str:
    return "M" + "L".join(map(_xy, points)) + "Z"


def _curve(points: NDArray) -> str:
    """A smooth closed curve that bends towards each point."""
    middles = (points + np.roll(points, -1)) / 2
    return f"M{_xy(middles[-1])}" + "".join(
        f"Q{_xy(p)} {_xy(m)}" for p, m in zip(points, middles, strict=True)
    )


def _discs(centres: NDArray, radii: NDArray) -> str:
    return "".join(
        f"M{_xy(centre - r)}a{r:.1f} {r:.1f} 0 1 0 {2 * r:.1f} 0a{r:.1f} {r:.1f} 0 1 0 {-2 * r:.1f} 0"
        for centre, r in zip(centres, radii.round(1), strict=True)
    )


def _lobes(rng: np.random.Generator) -> Picture:
    return {"fill": _curve(_ring(rng, rng.integers(10, 16), (4, 56))), "line": ""}


def _shard(rng: np.random.Generator) -> Picture:
    outline = _ring(rng, rng.integers(7, 12), (12, 50))
    return {"fill": _polygon(outline[:4]), "line": _polygon(outline)}


def _tangle(rng: np.random.Generator) -> Picture:
    return {"fill": "", "line": _curve(rng.permutation(_ring(rng, rng.integers(7, 10), (42, 52))))}


def _branches(rng: np.random.Generator) -> Picture:
    count = rng.integers(3, 6)
    tips, bends = _ring(rng, count, (26, 38)), _ring(rng, count, (15, 35))
    stems = "".join(f"M{_xy(_CENTRE)}Q{_xy(bend)} {_xy(tip)}" for bend, tip in zip(bends, tips, strict=True))
    return {"fill": _discs(tips, rng.uniform(4, 10, count)), "line": stems}


def _cell(rng: np.random.Generator) -> Picture:
    inside = _ring(rng, 3, (10, 18))
    return {
        "fill": _polygon(inside[0] + _ring(rng, 4, (6, 13)) - _CENTRE)
        + _discs(inside[1:], rng.uniform(2, 5, 2)),
        "line": _curve(_ring(rng, rng.integers(6, 10), (32, 52))),
    }


_KINDS = (_lobes, _shard, _tangle, _branches, _cell)

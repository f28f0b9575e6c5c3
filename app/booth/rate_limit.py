"""A limit on requests per minute, kept by each server process for itself."""

import time
from collections import Counter

_MAX_KEYS = 100_000


class RateLimit:
    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._counts: Counter[int] = Counter()
        self._since = time.monotonic()

    def allow(self, key: str) -> bool:
        if time.monotonic() - self._since > 60 or len(self._counts) > _MAX_KEYS:
            self._counts, self._since = Counter(), time.monotonic()
        self._counts[hash(key)] += 1
        return self._counts[hash(key)] <= self.per_minute

    def forget(self, key: str) -> None:
        self._counts.pop(hash(key), None)

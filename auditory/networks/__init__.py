"""Networks that learn from repeating sounds (Montazeri)."""

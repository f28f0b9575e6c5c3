"""Sound, and models of hearing, on arrays. Knows nothing of studies."""

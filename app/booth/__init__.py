"""The participant's page and its API. A participant's token opens these routes and nothing else."""

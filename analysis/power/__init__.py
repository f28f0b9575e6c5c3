"""What rehearsals of a study came to, and the report on it. `app.rehearsal.power` runs them."""

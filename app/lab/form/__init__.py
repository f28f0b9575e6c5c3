"""The study form: controls made from the settings' schemas, and their values written back as TOML."""

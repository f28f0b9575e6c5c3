"""A real PostgreSQL in a temporary folder, on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.app.harness import free_port, program

on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
on_postgresql = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


class PostgreSQL:
    def __init__(self, inside=None):
        self.inside = inside

    def __enter__(self):
        self.bin = program("initdb", *Path("/usr/lib/postgresql").glob("*/bin")).parent
        self.folder, self.port = tempfile.mkdtemp(dir=self.inside), free_port()
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run(
            "initdb", "--username=earbench", "--auth=trust", "--encoding=UTF8", "--no-sync", "--no-locale"
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder}"
        self._run("pg_ctl", "start", "--wait", "--log", f"{self.folder}/log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        name = f"lab_{uuid.uuid4().hex}"
        self._sql(f"CREATE DATABASE {name}")
        return f"postgresql://earbench@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def read_only(self):
        """As a hosted database becomes when its storage runs out."""
        reload = "SELECT pg_reload_conf(), pg_sleep(0.3)"
        self._sql("ALTER SYSTEM SET default_transaction_read_only = on", reload)
        try:
            yield
        finally:
            self._sql("ALTER SYSTEM RESET default_transaction_read_only", reload)

    def _sql(self, *statements):
        address = f"postgresql://earbench@127.0.0.1:{self.port}/postgres"
        self._run("psql", "--no-psqlrc", address, *(f"--command={statement}" for statement in statements))

    def _run(self, name, *arguments):
        environment = os.environ | {"PGDATA": self.folder}
        command = [self.bin / name, *arguments]
        subprocess.run(
            command, env=environment, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL
        )

"""A real PostgreSQL in a temporary folder, on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.app.harness import free_port, program

on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
on_postgresql = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


class PostgreSQL:
    def __enter__(self):
        self.bin = program("initdb", *Path("/usr/lib/postgresql").glob("*/bin")).parent
        self.folder, self.port = tempfile.mkdtemp(), free_port()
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
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "earbench", name)
        return f"postgresql://earbench@127.0.0.1:{self.port}/{name}"

    def _run(self, name, *arguments):
        environment = os.environ | {"PGDATA": self.folder}
        command = [self.bin / name, *arguments]
        subprocess.run(
            command, env=environment, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL
        )

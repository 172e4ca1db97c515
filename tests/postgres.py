"""A server such as a user would run: on a TCP port, with passwords."""

import os
import pwd
import socket
import subprocess
import tempfile
from contextlib import contextmanager

import psycopg

from ampelopsis.db.binaries import server_programs


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def own_server():
    """Yields its port, and a superuser's connection to its database `ampelopsis`."""
    programs, port = server_programs(), free_port()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        options = {"check": True, "cwd": "/", "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            options["user"] = pwd.getpwnam("nobody").pw_uid
            os.chown(folder, options["user"], -1)
        authentication = ["--auth-local=trust", "--auth-host=scram-sha-256"]
        subprocess.run(
            [programs / "initdb", "-D", folder, "-U", "admin", "-E", "UTF8", "--locale=C", "-N", *authentication],
            **options,
        )
        control = [programs / "pg_ctl", "-D", folder, "-l", f"{folder}/log"]
        subprocess.run([*control, "-o", f"-p {port} -k {folder} -h 127.0.0.1", "start"], **options)
        try:
            address = {"host": folder, "port": port, "user": "admin", "autocommit": True}
            with psycopg.connect(dbname="postgres", **address) as first:
                first.execute("create database ampelopsis")
            with psycopg.connect(dbname="ampelopsis", **address) as admin:
                yield port, admin
        finally:
            subprocess.run([*control, "-m", "immediate", "stop"], **options)

"""Servers such as a user would run: PostgreSQL on a TCP port with passwords, a replica, and PgBouncer."""

import os
import pwd
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress

import psycopg

from ampelopsis.db.binaries import server_programs
from harness import program, until

USER = {"user": pwd.getpwnam("nobody").pw_uid} if os.geteuid() == 0 else {}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def answers(port, address="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


@contextmanager
def private_folder():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, USER.get("user", -1), -1)
        yield folder


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    def run(self, name, *arguments):
        subprocess.run(
            [server_programs() / name, "-D", self.folder, *arguments],
            check=True,
            cwd="/",
            stdout=subprocess.DEVNULL,
            **USER,
        )

    def start(self, address):
        self.run("pg_ctl", "-l", f"{self.folder}/log", "-o", f"-p {self.port} -k {self.folder} -h {address}", "start")

    def crash(self):
        if os.path.exists(f"{self.folder}/postmaster.pid"):
            self.run("pg_ctl", "-m", "immediate", "stop")

    def admin(self, dbname="ampelopsis"):
        return psycopg.connect(host=self.folder, port=self.port, user="admin", dbname=dbname, autocommit=True)


@contextmanager
def postgres(address="127.0.0.1", primary=None):
    """With a database `ampelopsis`; or a replica of `primary`."""
    with private_folder() as folder:
        server = Postgres(folder)
        if primary:
            server.run(
                "pg_basebackup", "-h", primary.folder, "-p", str(primary.port), "-U", "admin", "-R", "-N", "-c", "fast"
            )
        else:
            server.run(
                "initdb",
                "-U",
                "admin",
                "-E",
                "UTF8",
                "--locale=C",
                "-N",
                "--auth-local=trust",
                "--auth-host=scram-sha-256",
            )
            with open(f"{folder}/pg_hba.conf", "a") as file:
                file.write("host all all samenet scram-sha-256\n")
        server.start(address)
        try:
            if not primary:
                with server.admin("postgres") as first:
                    first.execute("create database ampelopsis")
            yield server
        finally:
            server.crash()


@contextmanager
def own_server():
    """Yields its port, and a superuser's connection to its database `ampelopsis`."""
    with postgres() as server, server.admin() as admin:
        yield server.port, admin


def add_crawler(server):
    """An ordinary role that owns the database. Returns its dsn, less the host and port."""
    with server.admin() as admin:
        admin.execute("create role crawler login password 'secret'; alter database ampelopsis owner to crawler")
    return "user=crawler password=secret dbname=ampelopsis"


@contextmanager
def pgbouncer(server):
    """Yields its port. It gives each transaction the backend that has been idle longest."""
    port, command = free_port(), program("pgbouncer")
    with private_folder() as folder:
        with open(f"{folder}/ini", "w") as file:
            file.write(f"""[databases]
ampelopsis = host=127.0.0.1 port={server.port} user=crawler password=secret
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
""")
        process = subprocess.Popen([command, "-q", f"{folder}/ini"], **USER)
        try:
            until(lambda: answers(port))
            yield port
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            process.wait()

"""Machines of a test's own: a hub, and spokes that are wired to it alone."""

import ctypes
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from harness import need, program

HUB = "10.77.0.1"


class Network:
    def __init__(self, spokes):
        self.hub, *self.spokes = (f"ampelopsis-{os.getpid()}-{n}" for n in range(spokes + 1))

    def wire(self):
        def ip(*words):
            subprocess.run([program("ip"), *" ".join(words).split()], check=True)

        for name in (self.hub, *self.spokes):
            ip("netns add", name)
            ip("-n", name, "link set lo up")
        ip("-n", self.hub, f"address add {HUB}/32 dev lo")
        for n, spoke in enumerate(self.spokes, 1):
            ip("-n", self.hub, f"link add to{n} type veth peer name wire netns", spoke)
            for name, device, end in ((self.hub, f"to{n}", 1), (spoke, "wire", 2)):
                ip("-n", name, f"address add 10.77.{n}.{end}/24 dev", device)
                ip("-n", name, f"link set {device} up")
            ip("-n", spoke, f"route add {HUB} via 10.77.{n}.1")

    def on(self, name):
        """What goes before a command to run it there."""
        return [program("ip"), "netns", "exec", name]

    def in_hub(self, function):
        """Sockets and processes belong to the namespace of the thread that makes them."""

        def call():
            with open(f"/run/netns/{self.hub}") as file:
                assert ctypes.CDLL(None).setns(file.fileno(), 0) == 0
            return function()

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(call).result()

    def cut(self, spoke, port):
        """Drops, in silence, all between a spoke and one port."""
        rules = f"""table inet cut {{
            chain outward {{ type filter hook output priority 0; tcp dport {port} drop; }}
            chain inward {{ type filter hook input priority 0; tcp sport {port} drop; }}
        }}"""
        subprocess.run([*self.on(spoke), program("nft"), "-f", "-"], input=rules, text=True, check=True)

    def mend(self, spoke):
        subprocess.run([*self.on(spoke), program("nft"), "flush", "ruleset"], check=True)


@contextmanager
def network(spokes):
    need(os.geteuid() == 0, "root")
    made = Network(spokes)
    try:
        made.wire()
        yield made
    finally:
        for name in (made.hub, *made.spokes):
            subprocess.run([program("ip"), "netns", "delete", name], capture_output=True)

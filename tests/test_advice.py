"""The advice at the end of a crawl fits the cause, and following it works."""

import re
import shlex
import socket
from pathlib import Path

from harness import column
from mockweb import ok, read_head, redirect, reply, robots, slowly
from pki import Certificate
from test_setups import Proxy


class LockedProxy(Proxy):
    def serve(self, client, number):
        if b"Proxy-Authorization" in client.recv(4096, socket.MSG_PEEK):
            super().serve(client, number)
        else:
            read_head(client.makefile("rb"))
            client.sendall(reply("407 Who"))


def advice_by_seed(cli, seeds):
    said = cli("crawl", *seeds, status=1).stderr.splitlines()
    return {seed: next(line for line in said if line.startswith(seed + "/ was")) for seed in seeds}


def follow(cli, watcher, cases):
    """Each case is a seed, the words that its advice has, and its host's settings before and after."""

    def configure(stage):
        cli.ini("\n".join(f"[host:{url.split('/')[2]}]\n{case[stage]}" for url, case in cases.items()))

    configure(1)
    advice = advice_by_seed(cli, cases)
    assert [line for seed, line in advice.items() if cases[seed][0] not in line] == []
    configure(2)
    commands = [re.findall(r"ampelopsis (.+?)(?= &&|$)", line.partition(" Then: ")[2]) for line in advice.values()]
    assert all(each[-1] == "crawl" for each in commands)
    # One retry serves for all the hosts that were told to.
    cli("retry", *(word for each in commands for command in each[:-1] for word in shlex.split(command)[1:]))
    cli("crawl")
    assert sorted(column(watcher, "select url from pages")) == sorted(seed + "/" for seed in cases)


def test_advice_on_what_a_site_answers(serve, cli, watcher):
    def guarded(refusal):
        return serve({"/": lambda request: ok() if request.header("authorization") else refusal}).url

    cli.settings["max_retries"] = 0
    del cli.settings["timeout"], cli.settings["delay"]
    Path("robots.txt").write_text("")
    login = "basic_auth = me:pw"
    cases = {
        guarded(reply("401 Who")): ("It needs a login", "", login),
        guarded(reply("403 No")): ("If it needs a login", "", login),
        guarded(redirect("/")): ("If it sends visitors to log in", "", login),
        serve({"/": [reply("429 Slow"), ok()]}).url: ("Raise delay", "", "delay = 0.3"),
        serve({"/": [reply("500 Oops"), ok()]}).url: ("Wait a while", "", ""),
        serve({"/": ok(), "/robots.txt": [reply("503 Oops"), robots("")]}).url: ("Wait until", "", ""),
        serve({"/": ok(), "/robots.txt": robots("User-agent: *\nDisallow: /")}).url: (
            *("set robots_file", ""),
            "robots_file = robots.txt",
        ),
        serve({"/*": slowly(0.6, ok())}).url: ("Raise timeout", "timeout = 0.3", "timeout = 20"),
        serve({"/": ok("x" * 99)}).url: ("Raise max_body_size", "max_body_size = 9", "max_body_size = 999"),
        serve({"/": ok("x", "image/png")}).url: ("mime_whitelist", "", "mime_whitelist = image/png"),
    }
    follow(cli, watcher, cases)


def test_advice_on_certificates_and_proxies(serve, cli, watcher):
    def secure(certificate):
        return serve({"/": ok()}, "127.0.0.1", tls=certificate.server())

    root, alone = Certificate("root"), Certificate("127.0.0.1")
    middle = Certificate("middle", root)
    Path("ca.pem").write_bytes(root.pem + alone.pem)
    Path("empty.pem").write_text("nothing")
    leaf, trusting = Certificate("127.0.0.1", root), "ca_file = ca.pem"
    partial = Certificate("127.0.0.1", middle, issuer_url=serve({"/": ok(middle.pem)}).url)
    gone = serve({})
    gone.close()
    cases = {
        secure(leaf).url: ("set ca_file", "", trusting),
        secure(alone).url: ("set ca_file", "", trusting),
        secure(leaf).url: ("in PEM form", "ca_file = empty.pem", trusting),
        secure(partial).url: ("allow_private", trusting, f"{trusting}\nallow_private = true"),
        serve({"/": ok()}).url: ("Check the proxy's address", f"proxy = {gone.host}", ""),
    }
    for site in (secure(leaf), serve({"http*": ok()})):
        proxy = serve(site, kind=LockedProxy)
        settings = (f"{trusting}\nproxy = http://{login}{proxy.host}" for login in ("", "me:pw@"))
        cases[site.url] = "The proxy wants a login", *settings
    follow(cli, watcher, cases)


def test_no_setting_is_advised_where_none_helps(serve, cli):
    root = Certificate("root")
    cli.settings["ca_file"] = "ca.pem"
    Path("ca.pem").write_bytes(root.pem)
    plain = serve({"/": ok()})
    cases = {
        serve({}).url: "no such page",
        serve({}, "127.0.0.1", tls=Certificate("127.0.0.1", root, days=-1).server()).url: "clock",
        serve({}, "127.0.0.1", tls=Certificate("127.0.0.9", root).server()).url: "Seed the name",
        f"https://{plain.host}": "Seed its http:// URL",
    }
    for seed, line in advice_by_seed(cli, cases).items():
        assert cases[seed] in line and "ca_file" not in line and "basic_auth" not in line
    cli("crawl", plain.url)
    assert plain.targets == ["/"]

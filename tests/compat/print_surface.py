"""Prints, as JSON, what a user can name: imports, signatures, commands, flags, settings and console routes.

It runs under every release, so it imports nothing private.
"""

import inspect
import json
import pkgutil
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from unittest import mock

import click

import ampelopsis
from ampelopsis.cli import main

# What the manual names outside `ampelopsis.__all__`.
ELSEWHERE = ["ampelopsis.contrib.scrapy.Scheduler"]
# The crawl makes these and the user reads them, so they may gain fields that have no default.
HANDED_OUT = {"Candidate", "Page", "Request", "Status"}


def is_plain(value):
    return isinstance(value, str | int | float | tuple | dict | None)


def signature(function):
    """What a caller may do, so that whatever allows more only adds keys."""
    parameters, required = {}, []
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            parameters[each.kind.name] = position if each.kind == each.VAR_POSITIONAL else True
        elif not each.name.startswith("_") and each.name != "self":
            ways = parameters[each.name] = {}
            if each.kind != each.KEYWORD_ONLY:
                ways["position"] = position
            if each.kind != each.POSITIONAL_ONLY:
                ways["keyword"] = True
            if each.default is each.empty:
                required.append(each.name)
            elif is_plain(each.default):
                ways["default"] = each.default
    return {"parameters": parameters, "required": required}


def describe(thing):
    if not inspect.isclass(thing):
        return signature(thing) if inspect.isfunction(thing) else {}
    if issubclass(thing, Exception):
        return {base.__name__: True for base in thing.__mro__}
    members = {name: describe(member) for name, member in inspect.getmembers(thing) if not name.startswith("_")}
    members |= {name: {} for name in ("__enter__", "__exit__", "__iter__") if hasattr(thing, name)}
    made = signature(thing)
    return members | {"()": {"parameters": made["parameters"]} if thing.__name__ in HANDED_OUT else made}


def command_line(command, context):
    found = {"required": sum(each.required for each in command.params)}
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        about = {"values": each.nargs, "is_flag": getattr(each, "is_flag", False)}
        about |= {"repeats": True} if each.multiple else {}
        about |= {"default": each.default} if each.default and is_plain(each.default) else {}
        about["choices"] = dict.fromkeys(getattr(each.type, "choices", ()), True)
        names = [f"argument {arguments.index(each)}"] if each in arguments else each.opts + each.secondary_opts
        found |= dict.fromkeys(names, about)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        found[name] = command_line(command.get_command(context, name), context)
    return found


def commands_and_routes():
    """Runs `console` up to where it would serve. There both the command line and the application are at hand."""
    found = {}

    def look(server, *_, **__):
        context = click.get_current_context().find_root()
        found["commands"] = command_line(context.command, context)
        found["routes"] = {
            f"{method} {route.path}": True
            for route in server.config.app.routes
            for method in getattr(route, "methods", None) or ["GET"]
        }

    with mock.patch("uvicorn.Server.run", look), redirect_stdout(sys.stderr), suppress(SystemExit):
        main(["console", "--port", "0"])
    return {"commands": found["commands"], "routes": found["routes"]}


def settings():
    table = subprocess.check_output([sys.executable, "-m", "ampelopsis", "config"], text=True)
    rows = [line.split() for line in table.replace(ampelopsis.__version__, "VERSION").splitlines()]
    return {row[0]: " ".join(row[1:-1]) for row in rows if row[-1:] == ["default"]}


if __name__ == "__main__":
    library = {name: describe(getattr(ampelopsis, name)) for name in ampelopsis.__all__}
    library |= {name: inspect.isclass(pkgutil.resolve_name(name)) for name in ELSEWHERE}
    print(json.dumps({"library": library, "settings": settings()} | commands_and_routes()))

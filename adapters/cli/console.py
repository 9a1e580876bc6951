"""The console, and its users."""

import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, prompt

from adapters.errors import InputError

UsersFile = Annotated[Path, Option("--users", metavar="FILE")]
UserName = Annotated[str, Argument(metavar="NAME")]

user = Typer(no_args_is_help=True, rich_markup_mode=None, help="Say who may sign in to the console.")


def serve(
    sites: Annotated[list[Path] | None, Argument(metavar="[SITE.toml...]")] = None,
    users: Annotated[Path | None, Option(metavar="FILE", help="Made by `deformon user add`.")] = None,
    host: Annotated[str, Option(metavar="ADDRESS")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, metavar="N")] = 8750,
    proxy: Annotated[str, Option(metavar="ADDRESS", help="Of the proxy that gives it TLS.")] = "127.0.0.1",
    demo: Annotated[bool, Option("--demo", help="Serve a simulated live site, and print a sign-in.")] = False,
) -> None:
    """Serve the console: sites, alarms, plots and readings by hand, in a browser."""
    from adapters.console import app
    from adapters.console.sites import Sites
    from adapters.console.users import Users

    if bool(sites) != bool(users) or demo == bool(sites):
        raise InputError("give site files with --users FILE, or --demo alone")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if sites and users:
        return app.serve(app.create_app(Sites(sites), Users(users)), host, port, proxy)
    from adapters.console.demo import USER, running_demo

    print("Simulating three months of a bridge...", flush=True)
    with running_demo() as (site, its_users, password):
        print(f"Sign in as {USER}, with the password {password}")
        return app.serve(app.create_app(Sites([site]), its_users), host, port, proxy)


@user.command()
def add(
    name: UserName,
    users: UsersFile,
    role: Annotated[str, Option(metavar="viewer|operator|engineer")],
    site: Annotated[list[str] | None, Option(metavar="NAME", help="Only this site; repeat. Default: all.")] = None,
) -> None:
    """Add a user, or give one a new role, sites and password. It asks for that, or reads standard input."""
    from adapters.console.users import Role, Users
    from adapters.site import validated

    known: Role = validated(Role, role, "--role")  # type: ignore[arg-type]
    if sys.stdin.isatty():
        password = prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    Users(users).add(name, known, tuple(site or ()), password)
    print(f"{name} may sign in as {role}, for {', '.join(site or ['all sites'])}.")


@user.command()
def remove(name: UserName, users: UsersFile) -> None:
    """Remove a user. That ends their sign-ins."""
    from adapters.console.users import Users

    Users(users).remove(name)
    print(f"{name} is removed.")


@user.command("list")
def list_users(users: UsersFile) -> None:
    """Show each user's role and sites."""
    from adapters.console.users import Users

    for name, listed in Users(users).all().items():
        print(f"{name}: {listed.role}, for {', '.join(listed.sites or ['all sites'])}")

"""Who may sign in, in a file that holds each password only as its Argon2 hash."""

from functools import cache
from pathlib import Path
from threading import Lock
from typing import Literal

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from pydantic import Field, ValidationError

from adapters.errors import InputError
from adapters.site import explain
from monitor.settings import Name, Section

Role = Literal["viewer", "operator", "engineer"]
ROLES: tuple[Role, ...] = ("viewer", "operator", "engineer")  # each may do all that those before it may
SHORTEST_PASSWORD, LONGEST_PASSWORD = 8, 1000

_HASHER = PasswordHasher()
_HASHING = Lock()  # each hash takes 64 MB, which a gateway has once


class User(Section):
    role: Role
    sites: tuple[Name, ...] = ()  # none stands for all
    password_hash: str = Field(repr=False)

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def sees(self, site: str) -> bool:
        return not self.sites or site in self.sites


class _Stored(Section):
    version: Literal[1] = 1
    users: dict[Name, User] = Field(default_factory=dict)


class Users:
    """The file is read anew for each question, so a change holds at once."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def all(self) -> dict[str, User]:
        try:
            return _Stored.model_validate_json(self.path.read_bytes()).users
        except FileNotFoundError:
            return {}
        except ValidationError as error:
            raise InputError(f"{self.path} is no file of users: {explain(error)}") from None

    def add(self, name: str, role: Role, sites: tuple[str, ...], password: str) -> None:
        if not name.isprintable() or name != name.strip() or not 0 < len(name) <= 200:
            raise InputError("a name needs 1 to 200 printable characters, with no space at either end")
        if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
            raise InputError(f"a password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters")
        self._write(self.all() | {name: User(role=role, sites=sites, password_hash=_HASHER.hash(password))})

    def remove(self, name: str) -> None:
        if name not in (users := self.all()):
            raise InputError(f'{self.path} has no user "{name}"')
        self._write({other: user for other, user in users.items() if other != name})

    def _write(self, users: dict[str, User]) -> None:
        draft = self.path.with_name(f"{self.path.name}.new")
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        draft.write_text(_Stored(users=users).model_dump_json(indent=2), "utf-8")
        draft.replace(self.path)

    def verified(self, name: str, password: str) -> User | None:
        """An unknown name takes as long as a wrong password."""
        user = self.all().get(name)
        with _HASHING:
            try:
                _HASHER.verify(user.password_hash if user else _nobodys_hash(), password)
            except (VerificationError, InvalidHashError):
                return None
        return user


@cache
def _nobodys_hash() -> str:
    return _HASHER.hash("")

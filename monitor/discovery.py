"""Finding the sensor checks and the model's terms, each of which is a module in its package."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TypeVar

Base = TypeVar("Base")


def subclasses_in(package: str, base: type[Base]) -> list[type[Base]]:
    """Import each module of the package, and return the subclasses of `base` in the order of their names."""
    for module in iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")
    return sorted(_descendants(base), key=lambda subclass: subclass.__name__)


def _descendants(base: type[Base]) -> set[type[Base]]:
    return {found for child in base.__subclasses__() for found in (child, *_descendants(child))}

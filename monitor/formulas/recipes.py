"""How each calculated signal comes from measured ones, through any other formulas and their recalibrations."""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.formulas.blocks import Take
from monitor.formulas.formula import Formula

MOST_STEPS, MOST_INPUTS = 100, 200


@dataclass(frozen=True)
class Step:
    """One signal's formulas. Each but the first applies from its time in `recalibrated`."""

    name: str
    formulas: tuple[Formula, ...]
    recalibrated: tuple[int, ...]
    range: tuple[float, float] | None
    blocks: tuple[int, Take] | None  # their length, and what is taken of each
    is_relative: bool
    bridges: bool

    @property
    def names(self) -> list[str]:
        return self.formulas[0].names

    def values(self, times: Ints, signals: Mapping[str, Floats]) -> Floats:
        values, periods = np.empty(len(times)), np.searchsorted(self.recalibrated, times, "right")
        for period in np.unique(periods):
            rows = periods == period
            values[rows] = self.formulas[period].value({name: signals[name][rows] for name in self.names})
        return values


@dataclass(frozen=True)
class Recipe:
    """`steps` each need only earlier ones and the measured `inputs`. The last is the signal's own."""

    steps: tuple[Step, ...]
    inputs: tuple[str, ...]  # the first is the first that is written, and gives the times

    @property
    def recalibrated(self) -> list[int]:
        return sorted({time for step in self.steps for time in step.recalibrated})

    def values(self, times: Ints, inputs: Mapping[str, Floats]) -> Floats:
        return self.steps[-1].values(times, self.operands(times, inputs))

    def operands(self, times: Ints, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
        """The signals that its own formula names."""
        signals = dict(inputs)
        for step in self.steps[:-1]:  # the last one's range is checked by its own sensor, which says so
            values, (low, high) = step.values(times, signals), step.range or (-np.inf, np.inf)
            signals[step.name] = np.where((low <= values) & (values <= high), values, np.nan)
        return {name: signals[name] for name in self.steps[-1].names}

    @property
    def is_a_conversion(self) -> bool:
        """Whether each result comes from one reading of one signal."""
        return len(self.inputs) == 1 and not any(step.is_relative or step.blocks for step in self.steps)

    def continues(self, earlier: "Recipe") -> bool:
        """Whether it is that one, with at most further recalibrations."""
        return len(self.steps) == len(earlier.steps) and all(
            new.formulas[: len(old.formulas)] == old.formulas
            and new.recalibrated[: len(old.recalibrated)] == old.recalibrated
            and (new.blocks, new.is_relative, new.bridges) == (old.blocks, old.is_relative, old.bridges)
            for old, new in zip(earlier.steps, self.steps, strict=True)
        )


def recipes_of(steps: Mapping[str, Step]) -> dict[str, Recipe]:
    """Raises ValueError for a cycle, or past the limits."""
    try:
        order = list(TopologicalSorter({name: step.names for name, step in steps.items()}).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise ValueError(f"signal, {cycle[0]}, formula: it needs itself: {' needs '.join(cycle[:12])}") from None
    recipes: dict[str, Recipe] = {}
    for step in (steps[name] for name in order if name in steps):
        parts = [recipes.get(name, Recipe((), (name,))) for name in step.names]
        earlier = {step.name: step for part in parts for step in part.steps}
        inputs = dict.fromkeys(name for part in parts for name in part.inputs)
        if blocked := next((step.name for step in earlier.values() if step.blocks), None):
            raise ValueError(f'signal, {step.name}, formula: "{blocked}" is in blocks, which no formula can use')
        if relative := next((step.name for step in earlier.values() if step.is_relative), None):
            raise ValueError(
                f'signal, {step.name}, formula: "{relative}" counts from its first readings, so no formula can use it. '
                "Use the signals that it is made of, with relative = true"
            )
        if len(earlier) >= MOST_STEPS or len(inputs) > MOST_INPUTS:
            raise ValueError(
                f"signal, {step.name}, formula: it may rest on {MOST_STEPS} formulas and {MOST_INPUTS} measured signals"
            )
        recipes[step.name] = Recipe((*earlier.values(), step), tuple(inputs))
    return recipes

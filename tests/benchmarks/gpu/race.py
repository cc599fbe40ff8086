"""Times teams of entrants side by side, and checks what they compute."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from arena import Arena, Tensor, Work

# An element may be off by this share of its size plus its row's root mean square: some ten roundings to its type.
TOLERANCES = {"float32": 1e-3, "float16": 1e-2, "bfloat16": 4e-2}
ROWS_CHECKED = 32


class WrongOutput(Exception):
    pass


@dataclass(frozen=True)
class Entrant:
    name: str
    work: Work
    deliver: Work | None = None  # In place of `work`, for one that leaves its result elsewhere than in the output.
    copies: Tensor | None = None  # Its result is this, and not the answer.


def require_close(actual: np.ndarray, expected: np.ndarray, tolerance: float, what: str) -> None:
    allowed = tolerance * (np.abs(expected) + np.sqrt(np.square(expected).mean(-1, keepdims=True)))
    if wrong := np.count_nonzero(~(np.abs(actual - expected) <= allowed)):
        raise WrongOutput(f"{what} in {wrong} of {actual.size} elements")


def check(
    arena: Arena, output: Tensor, answer: Callable[[np.ndarray], np.ndarray], entrants: Sequence[Entrant]
) -> None:
    """Compares some rows of each result with `answer` of their numbers, and the whole with the first entrant's."""
    rows = np.unique(np.linspace(0, np.prod(output.shape[:-1]) - 1, ROWS_CHECKED).astype(int))
    expected, tolerance, first = answer(rows), TOLERANCES[output.dtype], None
    for entrant in entrants:
        arena.restore(output)
        (entrant.deliver or entrant.work)()
        result = arena.read(output).reshape(-1, output.shape[-1])
        if entrant.copies:
            require_close(result, entrant.copies.values(), 0, f"{entrant.name} differs from its source")
            continue
        first = result if first is None else first
        require_close(result[rows], expected, tolerance, f"{entrant.name} differs from NumPy")
        require_close(result, first, tolerance, f"{entrant.name} is not finite, or differs from {entrants[0].name},")


@dataclass(frozen=True)
class Schedule:
    rounds: int
    samples: int  # In a row, of one entrant.

    def times(self, arena: Arena, entrants: Sequence[Entrant]) -> list[list[float]]:
        """Each one's median in each round. The order rotates, since the clock sinks as the chip warms."""
        times = [[] for _ in entrants]
        for first in range(self.rounds):
            for turn in range(len(entrants)):
                index = (first + turn) % len(entrants)
                times[index].append(statistics.median(arena.time(entrants[index].work, self.samples)))
        return times


def champions(arena: Arena, teams: Mapping[str, Sequence[Entrant]], heats: Schedule) -> dict[str, Entrant]:
    """The fastest of each team. They must be timed afresh, as the least of many noisy times is too low."""
    chosen = {}
    for team, entrants in teams.items():
        for entrant in entrants:
            entrant.work()  # A first call may do more than later ones.
        medians = [statistics.median(times) for times in heats.times(arena, entrants)]
        chosen[team] = entrants[np.argmin(medians)]
    return chosen

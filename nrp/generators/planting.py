"""Working days for one nurse that keep to a contract: the proof that its hard rules can be met."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Sequences(NamedTuple):
    """Limits on runs. One that touches either end of the horizon is never too short."""

    min_work: int
    max_work: int
    min_free: int


class Planter:
    """A state is the length of the run under way: positive at work, negative when free."""

    def __init__(self, limits: Sequences, may_work: Sequence[bool]) -> None:
        self.limits, self.may_work = limits, may_work
        states = [*range(-limits.min_free, 0), *range(1, limits.max_work + 1)]
        # Bit k of totals[day][state]: from there on, exactly k more days can be worked.
        totals = [dict.fromkeys(states, 1)]
        for day in reversed(range(len(may_work))):
            later, now = totals[-1], dict.fromkeys(states, 0)
            for state in states:
                for to in self._moves(day, state):
                    now[state] |= later[to] << (to > 0)
            totals.append(now)
        self._totals = totals[::-1]
        self._start = -limits.min_free

    def _moves(self, day: int, state: int) -> Iterator[int]:
        min_work, max_work, min_free = self.limits
        if state < 0 or state >= min_work:
            yield max(min(state, 0) - 1, -min_free)
        if self.may_work[day] and (0 < state < max_work or state == -min_free):
            yield max(state, 0) + 1

    def most(self, limit: int) -> int:
        """The most days, up to `limit`, that a schedule can have."""
        return (self._totals[0][self._start] & (2 << limit) - 1).bit_length() - 1

    def plant(self, total: int, chances: Sequence[float]) -> list[bool]:
        """A schedule of `total` days, which `most` gave, spread about evenly by uniform `chances`."""
        state, worked = self._start, []
        for day, chance in enumerate(chances):
            later = self._totals[day + 1]
            moves = [to for to in self._moves(day, state) if later[to] << (to > 0) >> total & 1]
            state = max(moves) if chance * (len(chances) - day) < total else min(moves)
            total -= state > 0
            worked.append(state > 0)
        return worked

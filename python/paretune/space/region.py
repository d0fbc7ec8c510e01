"""The part of a space that rules allow: finding it, drawing from it, and moving points into it."""

from collections.abc import Sequence

import numpy as np

from paretune.kernels.arrays import Floats, Mask
from paretune.space.rules import Condition, Rules, all_hold
from paretune.space.setting import Cells
from paretune.space.space import Space
from paretune.space.weights import Weight

# The region is outlined by so many points within it.
EXAMPLES = 512
# Each condition gets so many tries to find them, or fewer if that would be too many values.
MAX_TRIES = 400_000
MAX_VALUES = 20_000_000
# A space of at most so many points is searched in full; where tries find few, also one of so many values.
MAX_LISTED = 100_000
MAX_LISTED_VALUES = 10_000_000
BLOCK_VALUES = 1_000_000
# Below this share of the space, random walks within the region cost less than drawing until one hits it.
MIN_DRAWN_SHARE = 0.01
MIN_FILTERED_SHARE = 0.25
WALK_STEPS = 24
SHORTEST_STEP = 0.003


class Region:
    """Raises `ValueError` if no settings are found that meet the rules.

    It works in the space of just the settings that the rules read, and leaves the others as they are.
    """

    def __init__(self, rules: Rules, space: Space) -> None:
        self.rules = rules
        self.space = space
        names = _settings_read(rules.conditions, space)
        self._columns = [space.positions[name] for name in names]
        self._part = Space({name: space.settings[name] for name in names})
        #: About how much of the space it is.
        self._share = 1.0
        self._examples = self._find_examples()

    def of(self, space: Space) -> "Region":
        """Return the region of the same rules in a space that may have changed."""
        return self if space is self.space else Region(self.rules, space)

    def contains(self, cells: Cells) -> Mask:
        return all_hold(self.rules.conditions, self.space, cells)

    def draw(self, count: int, rng: "np.random.Generator") -> Cells:
        """Return `count` rows from within, about evenly."""
        unit = rng.random((count, len(self.space)))
        found = [self._examples[:0]]
        missing = count
        while missing > 0 and self._share >= MIN_DRAWN_SHARE:
            size = min(int(1.2 * missing / self._share) + 8, BLOCK_VALUES // len(self._part))
            drawn = rng.random((size, len(self._part)))
            found.append(drawn[self._holds(drawn)][:missing])
            missing -= len(found[-1])
            if not len(found[-1]):
                break
        starts = self._examples[rng.integers(len(self._examples), size=missing)]
        unit[:, self._columns] = np.concatenate([*found, self._walk(starts, self.rules.conditions, rng)])
        return self.space.decode(unit)

    def repair(self, cells: Cells, halvings: int) -> Cells:
        """Return the rows, each that lies outside moved towards the nearest example until it is within."""
        if (is_within := self.contains(cells)).all():
            return cells
        unit = np.nan_to_num(self.space.encode(cells[~is_within]), nan=0.5)
        outside = unit[:, self._columns]
        inside = self._nearest_examples(outside)
        for _ in range(halvings):
            middle = (inside + outside) / 2
            holds = self._holds(middle)[:, None]
            inside, outside = np.where(holds, middle, inside), np.where(holds, outside, middle)
        unit[:, self._columns] = inside
        cells = cells.copy()
        cells[~is_within] = self.space.decode(unit)
        return cells

    def _nearest_examples(self, unit: Floats) -> Floats:
        examples = self._examples
        norms = np.square(examples).sum(axis=1)
        blocks = np.array_split(unit, len(unit) * EXAMPLES // BLOCK_VALUES + 1)
        # Unlike a matrix product, this wakes no threads and sums in the same order everywhere.
        nearest = [(norms - 2 * np.einsum("ik,jk->ij", block, examples)).argmin(axis=1) for block in blocks]
        return examples.take(np.concatenate(nearest), axis=0)

    def _holds(self, unit: Floats, conditions: Sequence[Condition] | None = None) -> Mask:
        conditions = self.rules.conditions if conditions is None else conditions
        return all_hold(conditions, self._part, self._part.decode(unit))

    def _find_examples(self) -> Floats:
        """Add the conditions one by one, each time from the points that met the earlier ones.

        Conditions that are rare only together are thus found too (subset simulation; Au and Beck, 2001).
        """
        part = self._part
        conditions = self.rules.conditions
        rng = np.random.default_rng(0)
        if (listed := part.enumerate(MAX_LISTED)) is not None:
            return self._examples_among(listed, rng)
        examples = np.empty((0, len(part)))
        for index, condition in enumerate(conditions):
            found = examples[:0]
            tries = 0
            while len(found) < EXAMPLES / 4 and tries < min(MAX_TRIES, MAX_VALUES // len(part)):
                count = min(max(tries, EXAMPLES), MAX_TRIES // 8)
                drawn = self._meeting(conditions[:index], examples, count, rng, is_mixed=not tries)
                found = np.concatenate([found, drawn[self._holds(drawn, [condition])]])
                tries += len(drawn)
            is_text = all(own.names is not None for own in conditions)
            if (
                is_text
                and len(found) < EXAMPLES / 4
                and (listed := part.enumerate(MAX_LISTED_VALUES // len(part))) is not None
            ):
                return self._examples_among(listed, rng)
            if not len(found):
                raise self._unmet(index, f"none of {tries:,} tries meets")
            self._share *= len(found) / tries
            examples = found[:EXAMPLES]
        return examples

    def _meeting(
        self,
        conditions: Sequence[Condition],
        examples: Floats,
        count: int,
        rng: "np.random.Generator",
        is_mixed: bool,
    ) -> Floats:
        """Return points that meet `conditions`, as `examples` do."""
        if self._share >= MIN_FILTERED_SHARE:
            drawn = rng.random((count, len(self._part)))
            return drawn[self._holds(drawn, conditions)]
        starts = examples[rng.integers(len(examples), size=count)]
        read = set(_settings_read(conditions, self._part))
        free = [index for index, name in enumerate(self._part.names) if name not in read]
        starts[:, free] = rng.random((count, len(free)))
        return self._walk(starts, conditions, rng, WALK_STEPS if is_mixed else 2)

    def _examples_among(self, listed: Cells, rng: "np.random.Generator") -> Floats:
        total = len(listed)
        for index, condition in enumerate(self.rules.conditions):
            if not len(listed := listed[condition.holds(self._part, listed)]):
                raise self._unmet(index, "no settings meet")
        self._share = len(listed) / total
        return np.nan_to_num(self._part.encode(rng.permutation(listed)[:EXAMPLES]), nan=0.5)

    def _walk(
        self,
        unit: Floats,
        conditions: Sequence[Condition],
        rng: "np.random.Generator",
        steps: int = WALK_STEPS,
    ) -> Floats:
        """Take random steps that stay within. They are symmetric, so an even spread stays even."""
        count, width = unit.shape
        for _ in range(steps if count else 0):
            scale, breadth = rng.random((2, count, 1))
            is_moved = rng.random(unit.shape) < float(width) ** -breadth
            moved = unit + is_moved * SHORTEST_STEP**scale * rng.standard_normal(unit.shape)
            moved = np.abs((moved + 1) % 2 - 1)
            unit = np.where(self._holds(moved, conditions)[:, None], moved, unit)
        return unit

    def _unmet(self, index: int, finding: str) -> ValueError:
        *earlier, last = dict.fromkeys(repr(own.text) for own in self.rules.conditions[: index + 1])
        together = f" together with {', '.join(earlier)}" if earlier else ""
        is_equation = "==" in last and np.isinf(self._part.levels).any()
        hint = (
            "; continuous settings never meet an equation, so use Weight or work one out"
            if is_equation
            else ""
        )
        return ValueError(f"{finding} the rule {last}{together}; loosen it or change the ranges{hint}")


def _settings_read(conditions: Sequence[Condition], space: Space) -> list[str]:
    """Return the settings that conditions name, with all that those depend on."""
    if any(condition.names is None for condition in conditions):
        return space.names
    read: set[str] = set()
    new = {name for condition in conditions for name in condition.names}
    while new:
        read |= new
        settings = [space.settings[name] for name in new]
        groups = [space.weights[setting.group].names for setting in settings if isinstance(setting, Weight)]
        new = {name for names in (*groups, *(setting.when for setting in settings)) for name in names} - read
    return [name for name in space.names if name in read]

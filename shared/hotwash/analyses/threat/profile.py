"""The paper's six attributes of an air track, with their categories, units and ranges."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.features import Feature, fold_word

# Mach numbers and radians lie within the paper's ranges too, but fill only their first steps. So a
# column is recognised only if it reaches past this share of its range.
_MIN_FILL = 1 / 3


@dataclass(frozen=True)
class Attribute:
    """One of the six: a category with levels, or a number with a range and a unit."""

    levels: dict[str, int] = field(default_factory=dict)
    """The paper's level for each category, from the least of the attribute to the most."""
    top: float = 0.0
    """A number runs from 0 to this."""
    units: tuple[str, ...] = ()
    """The spellings of its unit."""

    @property
    def levels_fall(self) -> bool:
        """Whether more of the attribute has a lower level."""
        first, *_, last = self.levels.values()
        return last < first

    def level(self, category: str) -> int | None:
        """The level of a `category`, in any case and with any separator, or None if it has none."""
        return self.levels.get(fold_word(category.replace("_", " ").replace("-", " ")))

    def describe(self, feature: Feature) -> Feature:
        """The `feature` with the profile's unit and range, or the categories that it lacked."""
        if not self.levels:
            unit = feature.unit or self.units[0]
            return feature.model_copy(update={"unit": unit, "limits": (0.0, self.top)})
        seen = {self.level(category) for category in feature.words}
        unseen = [category for category, level in self.levels.items() if level not in seen]
        return feature.model_copy(update={"words": sorted(feature.words + unseen, key=fold_word)})

    def mismatch(self, feature: Feature, guessing: bool) -> str | None:
        """What this attribute needs and `feature` lacks. `guessing` checks its scale too."""
        if self.levels:
            known = feature.words and all(self.level(category) for category in feature.words)
            return None if known else f"holds only {listed(self.levels)}"
        wanted = f"runs from 0 to {self.top:g} {self.units[0]}"
        if feature.min is None or feature.max is None:
            return wanted
        if feature.unit and fold_word(feature.unit) not in self.units:
            return wanted
        fills = _MIN_FILL * self.top < feature.max <= self.top and feature.min >= 0
        return wanted if guessing and not fills else None


# The paper's section 3.2, items 1 to 6.
AIR_TRACK = {
    "type": Attribute(levels={"helicopter": 8, "small": 5, "large": 3}),
    "speed": Attribute(top=1800, units=("m/s", "mps")),
    "heading": Attribute(top=36, units=("°", "deg", "degree", "degrees")),
    "jamming": Attribute(levels={"none": 8, "weak": 6, "medium": 4, "strong": 2}),
    "height": Attribute(levels={"very low": 2, "low": 4, "medium": 6, "high": 8}),
    "distance": Attribute(top=450, units=("km",)),
}


def air_track(features: Sequence[Feature], wanted: str) -> dict[str, Attribute]:
    """Each column's attribute. Unless all six match in name, categories, unit and scale, none do.

    Args:
        features: The table's inputs.
        wanted: "auto" recognises the profile, "air-track" insists on it, and "none" turns it off.
    """
    if wanted == "none":
        return {}
    by_name = {fold_word(feature.name): feature for feature in features}
    for name, attribute in AIR_TRACK.items():
        feature = by_name.get(name)
        mismatch = attribute.mismatch(feature, wanted == "auto") if feature else "varies"
        if mismatch and wanted == "auto":
            return {}
        if mismatch:
            raise InvalidInput(
                f"The air-track profile needs a column {name!r} that {mismatch}; correct the "
                "table, or set the profile to none."
            )
    return {by_name[name].name: attribute for name, attribute in AIR_TRACK.items()}

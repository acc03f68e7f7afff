"""The paper's six attributes of an air track, with their words, units and ranges."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.features import Feature, fold_word


@dataclass(frozen=True)
class Attribute:
    levels: dict[str, int] = field(default_factory=dict)
    """The paper's level for each word, from the least of the attribute to the most."""
    top: float = 0.0
    """A number runs from 0 to this."""
    units: tuple[str, ...] = ()
    """The spellings of its unit."""

    def level(self, word: str) -> int | None:
        return self.levels.get(fold_word(word.replace("_", " ").replace("-", " ")))

    def describe(self, feature: Feature) -> Feature:
        """The feature with the profile's unit and range, or with the words that training lacked."""
        if not self.levels:
            unit = feature.unit or self.units[0]
            return feature.model_copy(update={"unit": unit, "limits": (0.0, self.top)})
        seen = {self.level(word) for word in feature.words}
        words = feature.words + [word for word, level in self.levels.items() if level not in seen]
        return feature.model_copy(update={"words": sorted(words, key=fold_word)})

    def misfit(self, feature: Feature, guessing: bool) -> str | None:
        """Why a column does not hold this attribute, if it doesn't."""
        if self.levels:
            known = feature.words and all(self.level(word) for word in feature.words)
            return None if known else f"holds only {listed(self.levels)}"
        wanted = f"runs from 0 to {self.top:g} {self.units[0]}"
        if feature.min is None or feature.max is None:
            return wanted
        if feature.unit and fold_word(feature.unit) not in self.units:
            return wanted
        # Mach numbers and radians lie within the range too, but fill only its first steps.
        fills = self.top / 3 < feature.max <= self.top and feature.min >= 0
        return wanted if guessing and not fills else None


AIR_TRACK = {
    "type": Attribute(levels={"helicopter": 8, "small": 5, "large": 3}),
    "speed": Attribute(top=1800, units=("m/s", "mps")),
    "heading": Attribute(top=36, units=("°", "deg", "degree", "degrees")),
    "jamming": Attribute(levels={"none": 8, "weak": 6, "medium": 4, "strong": 2}),
    "height": Attribute(levels={"very low": 2, "low": 4, "medium": 6, "high": 8}),
    "distance": Attribute(top=450, units=("km",)),
}


def air_track(features: Sequence[Feature], wanted: str) -> dict[str, Attribute]:
    """Each column's attribute. Unless all six match in name, words, unit and scale, none do."""
    if wanted == "none":
        return {}
    by_name = {fold_word(feature.name): feature for feature in features}
    for name, attribute in AIR_TRACK.items():
        misfit = attribute.misfit(by_name[name], wanted == "auto") if name in by_name else "varies"
        if misfit and wanted == "auto":
            return {}
        if misfit:
            raise InvalidInput(
                f"The air-track profile needs a column {name!r} that {misfit}; correct the table, "
                "or set the profile to none."
            )
    return {by_name[name].name: attribute for name, attribute in AIR_TRACK.items()}

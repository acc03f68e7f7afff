"""What each analysis is asked of a table from `benchmarks.shapes`."""

TARGETS = ("score", "level", "verdict")
TARGET_OF = {
    "label": "verdict",
    "screen": "score",
    "train": "score",
    "mine": None,
    "reduce": None,
    "classify": "level",
}


def params(kind):
    target = TARGET_OF[kind]
    named = {"targets": [target]} if kind == "screen" else {"target": target} if target else {}
    return named | {"ignore": [name for name in TARGETS if name != target]}


def options(kind):
    """The same on the command line, where `label` must be told to ask nothing."""
    target = ["--target", TARGET_OF[kind]] if TARGET_OF[kind] else []
    ignored = [word for name in params(kind)["ignore"] for word in ("--ignore", name)]
    return [*target, *ignored, *(["--budget", "0"] if kind == "label" else [])]

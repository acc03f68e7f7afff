"""Table cells that are links, badges and buttons on a page, and plain text in a download."""

import json
from datetime import UTC, datetime
from typing import Any, Self

from markupsafe import Markup

from hotwash.reports.operations import ago


class Rich(str):
    """`html` takes the text as {0} and the values after it, all escaped."""

    _html: str
    _values: tuple[object, ...]

    def __new__(cls, text: str, html: str, *values: object) -> Self:
        cell = super().__new__(cls, text)
        cell._html, cell._values = html, (text, *values)
        return cell

    def __html__(self) -> Markup:
        return Markup(self._html).format(*self._values)


def link(text: object, path: str | None) -> str:
    return Rich(str(text), '<a href="{1}">{0}</a>', path) if path else str(text)


def badge(text: str) -> Rich:
    """A state. Its first word picks the colour."""
    return Rich(text, '<span class="badge {1}">{0}</span>', text.partition(" ")[0])


def moment(when: datetime | float | None) -> Rich | None:
    if when is None:
        return None
    at = when if isinstance(when, datetime) else datetime.fromtimestamp(when, UTC)
    shown = ago(at) if at.timestamp() < datetime.now(UTC).timestamp() + 60 else f"{at:%Y-%m-%d}"
    html = '<time title="{0}" data-value="{1}">{2}</time>'
    return Rich(f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC", html, at.timestamp(), shown)


def progress(share: float) -> Rich:
    html = '<span class="meter"><progress value="{1}" aria-label="Progress"></progress>{0}</span>'
    return Rich(f"{share:.0%}", html, share)


def button(label: str, api: str, body: dict[str, Any] | None = None, **data: str) -> Markup:
    """A button that sends one request. actions.js says what each part of `data` does."""
    data = {"api": api, **data} | ({"body": json.dumps(body)} if body else {})
    attributes = Markup(" ").join(Markup('data-{}="{}"').format(*pair) for pair in data.items())
    return Markup('<button type="button" {}>{}</button>').format(attributes, label)


def actions(*controls: Markup | bool) -> Rich:
    """The controls that are not False. Downloads leave their column out, as it has no heading."""
    shown = Markup("").join(control for control in controls if isinstance(control, str))
    return Rich("", '<span class="actions">{1}</span>', shown)

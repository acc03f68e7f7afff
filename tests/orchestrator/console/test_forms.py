from enum import StrEnum
from typing import Any, Literal

import pytest
from pydantic import Field

from hotwash.schemas.analysis import ColumnNames, ModelParams
from hotwash.schemas.fields import Control, fields_of
from hotwash.schemas.registry import ANALYSES
from hotwash_orchestrator.console.forms import sections


class Side(StrEnum):
    LOW = "low"
    HIGH = "high"


class NewParams(ModelParams):
    depth: int = Field(3, ge=1, le=9)
    """How deep to `look`."""
    pairs: dict[str, ColumnNames] = Field(default_factory=dict)
    shares: dict[str, float] = Field(default_factory=dict, json_schema_extra={"columns": False})
    way: Literal["up", "down"] | None = None
    side: Side = Side.LOW
    window: tuple[float, float] | None = None
    extras: dict[str, Any] = Field(default_factory=dict)
    target: str


def test_a_new_schema_gets_a_control_for_each_kind_of_field():
    fields = fields_of(NewParams)
    assert fields["depth"].control == Control("number", least=1, most=9, whole=True)
    assert (fields["depth"].default, fields["depth"].hint) == (3, "How deep to look.")
    assert fields["way"].control == Control("choice", ("up", "down"))
    assert (fields["pairs"].entries, fields["pairs"].control.type) == ("lists", "column")
    assert (fields["pairs"].key.type, fields["shares"].key.type) == ("column", "text")
    assert fields["side"].control == Control("choice", ("low", "high"))
    assert fields["window"].control == fields["extras"].control == Control("json")
    kinds = [fields[name].control.type for name in ("target", "where", "model")]
    assert kinds == ["column", "text", "text"]
    assert sections(NewParams)[""][0].name == "target"


@pytest.mark.parametrize("analysis", ANALYSES.values(), ids=ANALYSES)
def test_a_form_offers_every_parameter_once(analysis):
    offered = [field.name for part in sections(analysis.params_schema).values() for field in part]
    assert sorted(offered) == sorted(analysis.params_schema.model_fields)

"""Who may call which routes, and what the routes share."""

from typing import Any

from fastapi import Depends
from pydantic import BaseModel

from hotwash.schemas.tokens import AccessRole
from hotwash.serving.access import Allow

SCORING_ROLES: tuple[AccessRole, ...] = ("client", "analyst")
SCORERS = [Depends(Allow(*SCORING_ROLES))]
OPERATORS = [Depends(Allow("operator"))]


def documented_body(schema: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI entry for a body that a route reads itself. `create_app` defines `schema`."""
    reference = {"$ref": f"#/components/schemas/{schema.__name__}"}
    content = {"application/json": {"schema": reference}}
    return {"requestBody": {"required": True, "content": content}}

"""Routes for supervisors and monitoring."""

from fastapi import APIRouter

from hotwash_orchestrator.dependencies import Db

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz")
def ready(db: Db) -> dict[str, str]:
    """Ready once the database answers. Jobs are accepted even while the broker is down."""
    db.ping()
    return {"status": "ok"}

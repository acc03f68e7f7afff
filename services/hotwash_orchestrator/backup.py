"""The route that hands an admin a backup."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from hotwash.store.backup import back_up
from hotwash_orchestrator.dependencies import Admin, Db

router = APIRouter(tags=["backup"])

_SQLITE = "application/vnd.sqlite3"


@router.get("/v1/backup", responses={200: {"content": {_SQLITE: {}}}})
def download_backup(db: Db, _: Admin) -> StreamingResponse:
    """Everything that the suite holds at this moment, for `hotwash restore`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "hotwash-backup.db"
        back_up(db, path)
        # The open file outlives its name, so nothing stays behind if the download is cut short.
        size, file = path.stat().st_size, path.open("rb")
    headers = {
        "Content-Length": str(size),
        "Content-Disposition": f'attachment; filename="{path.name}"',
    }
    return StreamingResponse(_pieces(file), headers=headers, media_type=_SQLITE)


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while piece := file.read(1 << 20):
            yield piece

"""Kombu's `filesystem://` transport, made safe against a message that is not whole.

Kombu creates a message's file before it writes it. A worker that reads the file in between, or
after a crash or a full disk, gets an error that Celery treats as fatal.
"""

import json
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual

from hotwash.atomic_write import atomic_write


class Channel(filesystem.Channel):
    # Its routing table is a file with the same flaw. Each process knows the two queues anyway.
    supports_fanout = False
    get_table = virtual.Channel.get_table

    def _put(self, queue: str, payload: dict[str, Any], **_: Any) -> None:
        path = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4()}.{queue}.msg")
        with atomic_write(path) as temporary:
            temporary.write_text(json.dumps(payload))

    def _get(self, queue: str) -> dict[str, Any]:
        try:
            return super()._get(queue)
        except ValueError:
            # The job is still in the database, where a worker's heartbeat finds it.
            raise Empty from None


class Transport(filesystem.Transport):
    Channel = Channel

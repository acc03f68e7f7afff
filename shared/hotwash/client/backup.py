"""The call that fetches a backup. It needs an admin's token."""

from os import PathLike

from hotwash.atomic_write import user_path
from hotwash.client.connection import Connection, route


class BackupCalls(Connection):
    def back_up(self, path: str | PathLike[str]) -> None:
        """Save everything that the suite holds, for `hotwash restore`."""
        self.download(route("backup"), user_path(path))

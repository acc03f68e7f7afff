"""Calls on stored models."""

from os import PathLike
from typing import Any

from hotwash.atomic_write import save
from hotwash.client.connection import Connection, route
from hotwash.schemas.models import StoredModel
from hotwash.tables.files import file_bytes


class ModelCalls(Connection):
    def models(self) -> list[StoredModel]:
        return self._call(list[StoredModel], "GET", route("models"))

    def model(self, name: str) -> StoredModel:
        return self._model("GET", route("models", name))

    def promote(self, name: str, version: int, force: bool = False) -> StoredModel:
        """Make a version the one that the scorer serves."""
        body = {"version": version, "force": force}
        return self._model("POST", route("models", name, "promote"), json=body)

    def roll_back(self, name: str) -> StoredModel:
        """Serve the version that was live before this one."""
        return self._model("POST", route("models", name, "rollback"))

    def upload_model(self, name: str, path: str | PathLike[str]) -> StoredModel:
        """Store a model file, or a rule base's JSON, as the next version."""
        return self._model("POST", route("models", name, "versions"), content=file_bytes(path))

    def download_model(
        self, name: str, path: str | PathLike[str], version: int | None = None
    ) -> None:
        """Save a version, by default the live one, as a file for `hotwash.load`."""
        version = version or self.model(name).live
        response = self.request("GET", route("models", name, "versions", version))
        save(path, response.content)

    def delete_model(self, name: str, version: int | None = None, force: bool = False) -> None:
        """Delete one version that is not live or, with `force`, the whole model."""
        if version is None:
            self.request("DELETE", route("models", name), params={"force": force})
        else:
            self.request("DELETE", route("models", name, "versions", version))

    def _model(self, method: str, path: str, **options: Any) -> StoredModel:
        return self._call(StoredModel, method, path, **options)

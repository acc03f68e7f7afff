"""Settings, read from `HOTWASH_*` environment variables."""

from pathlib import Path

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from hotwash.errors import InvalidInput
from hotwash.schemas.base import problems

DEFAULT_PORT = 8600


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HOTWASH_", env_ignore_empty=True, use_attribute_docstrings=True
    )

    dir: Path = Field(default_factory=lambda: Path.home() / ".hotwash")
    """Where `hotwash up` keeps its state, and a scorer its cache."""
    database_url: SecretStr | None = None
    """A SQLite or PostgreSQL URL."""
    broker_url: SecretStr | None = None
    """A Redis URL, or `filesystem://` and a folder."""
    url: str | None = None
    """The orchestrator's address, for clients."""
    scorer_url: str | None = None
    """The scorer's address. By default it is on the port after the orchestrator's."""
    token: SecretStr | None = None
    """A client's token; for a server, the first admin token."""
    tls_cert: Path | None = None
    """A certificate chain. With `tls_key`, both HTTP services speak HTTPS."""
    tls_key: Path | None = None
    tls_ca: Path | None = None
    """Certificates that clients trust in place of the usual ones."""
    worker_slots: int = Field(2, ge=1, le=256)
    """How many jobs a worker runs at once."""
    job_time_limit_s: float = Field(6 * 3600, gt=0)
    """A job that runs for longer fails."""
    job_memory_limit_mb: float | None = Field(None, gt=0)
    """A job that uses more fails. By default, three quarters of the machine's memory."""

    @classmethod
    def from_environment(cls) -> "Settings":
        try:
            return cls()
        except ValidationError as error:
            raise InvalidInput(f"A HOTWASH_ setting is wrong: {problems(error.errors())}") from None

    def required(self, name: str) -> str:
        """A secret setting that this service can't start without."""
        value: SecretStr | None = getattr(self, name)
        if value is None:
            raise InvalidInput(f"Set HOTWASH_{name.upper()}, or run the whole suite: hotwash up.")
        return value.get_secret_value()

    @property
    def database_file(self) -> Path:
        return self.dir / "hotwash.db"

    @property
    def token_file(self) -> Path:
        return self.dir / "admin.token"

    @property
    def url_file(self) -> Path:
        return self.dir / "url"

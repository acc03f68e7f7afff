"""What a service does before it starts work."""

import logging
import time

from hotwash.errors import Unavailable
from hotwash.schemas.settings import Settings
from hotwash.store.database import Database
from hotwash.store.migrate import migrate
from hotwash.store.tokens import set_first_admin

log = logging.getLogger(__name__)


def prepare_database(db: Database, settings: Settings) -> None:
    """Create or upgrade the tables, and admit the first admin."""
    migrate(db)
    if settings.token is not None:
        set_first_admin(db, settings.token.get_secret_value())


def wait_for_database(settings: Settings) -> None:
    """Prepare the database as soon as it answers."""
    db = Database(settings.required("database_url"))
    while True:
        try:
            prepare_database(db, settings)
            return db.close()
        except Unavailable as error:
            log.warning("%s Trying again.", error)
            time.sleep(2)

"""The master key, which the database never holds.

The file has one key a line, in hexadecimal. The first wraps new keys; later ones remain only during a rotation.
"""

import hashlib
import os
import secrets
import tempfile
from pathlib import Path

from askback_events.errors import StoreError

KEY_BYTES = 32


def key_id(key: bytes) -> str:
    return hashlib.sha256(b"askback master key " + key).hexdigest()[:16]


class MasterKeys:
    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self) -> None:
        """Make the file unless it is there. Of two processes that try at once, one wins and both use its key."""
        try:
            with tempfile.NamedTemporaryFile("w", dir=self.path.parent, prefix=".key-") as draft:
                draft.write(secrets.token_hex(KEY_BYTES) + "\n")
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, self.path)
        except FileExistsError:
            pass
        except OSError as error:
            raise StoreError(f"The master key {self.path} cannot be made: {error.strerror}.") from None

    def all(self) -> dict[str, bytes]:
        """The keys by id, the current one first. Read each time, so that a running server sees a rotation."""
        try:
            found = [bytes.fromhex(word) for word in self.path.read_text("utf-8-sig").split()]
        except FileNotFoundError:
            raise StoreError(
                f"The master key {self.path} is missing, and nothing in this database can be read without it. "
                "Put it back, or point ASKBACK_MASTER_KEY_FILE at it. Nothing was changed."
            ) from None
        except OSError as error:
            raise StoreError(f"The master key {self.path} cannot be read: {error.strerror}.") from None
        except ValueError:
            found = []
        if not found or any(len(key) != KEY_BYTES for key in found):
            raise StoreError(f"{self.path} is not a master key: each line must be 64 hexadecimal digits.")
        return {key_id(key): key for key in found}

    def named(self, wanted: str) -> bytes:
        key = self.all().get(wanted)
        if key is None:
            raise StoreError(
                f"{self.path} is not the master key that this database was written with ({wanted}). "
                "Put that key back; nothing was changed."
            )
        return key

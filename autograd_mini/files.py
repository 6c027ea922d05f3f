"""Saving a file so that the old one gives way only to a complete new one."""

import os
import shutil
import uuid
from pathlib import Path


def replace(path: Path, content: bytes) -> None:
    """Write `content` at `path`. If anything goes wrong, a file already there stays as it was."""
    destination = path.resolve()  # through any link, which is kept
    if destination.exists() and not destination.is_file():
        raise OSError(f"cannot save to {destination}: it is not a regular file")
    draft = destination.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if destination.exists():
            destination.open("a").close()  # renaming alone would replace a read-only file
            shutil.copymode(destination, draft)
        os.replace(draft, destination)
    except OSError as error:  # name the user's file, not the draft
        raise OSError(error.errno, error.strerror or str(error), str(destination)) from None
    finally:
        draft.unlink(missing_ok=True)

"""`burnish cache`: show the disk cache, or clear it."""

from __future__ import annotations

import os
from typing import Annotated

import typer

from burnish.cache.store import Store, is_switched_on
from burnish.cli.errors import CommandError, reporting_errors


def cache(clear: Annotated[bool, typer.Option("--clear", help="Remove every entry.")] = False) -> None:
    """Show where compiled code is kept and how much there is, or clear it."""
    with reporting_errors():
        try:
            store = Store.configured()
        except ValueError as error:
            raise CommandError(str(error)) from None
        sizes = [status.st_size for _, status in store.files()]
        amount = f"{len(sizes):,} {'entry' if len(sizes) == 1 else 'entries'}, {sum(sizes) / 2**20:,.1f} MB"
        if not clear:
            print(f"folder: {store.folder}\nholds:  {amount} of at most {store.limit >> 20:,} MB")
            print(f"state:  {_state(store)}")
            return
        try:
            store.clear()
        except OSError as error:
            raise CommandError(f"cannot remove {error.filename}: {error.strerror}") from None
        print(f"removed {amount}, from {store.folder}")


def _state(store: Store) -> str:
    if not is_switched_on():
        return "off, by BURNISH_CACHE"
    nearest = store.folder
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest):
        return f"not used, since {nearest} is not a folder"
    if nearest == store.folder and not store.is_trusted():
        return "not used, since someone else owns the folder or can write to it"
    return "on" if os.access(nearest, os.W_OK) else "on, but nothing can be written there"

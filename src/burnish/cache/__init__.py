"""Keeping compiled code on disk, for later processes. docs/cache.md has what users can rely on.

A signature guards by identity, which means nothing in another process. So an entry has a *plan* (`plans`): the steps
by which the compiler came to each live object, starting from the function and its arguments. Whoever follows the plan
makes a `survey` of what it finds, and equal surveys mean that the compiler would have seen the same. The signature is
then made again around the new process's objects, from `recipes`. `store` has the files.

Nothing here imports the optimizer. Whatever cannot be described exactly is not cached.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from burnish.cache.store import Store

searched: Store | None = None  # The latest in which a function has been looked for.


def remembered(key: object, make: Callable[[], bytes]) -> bytes:
    """What `make` gives, which depends only on burnish's own files and on the `repr` of the key.

    A process in which no function uses the cache, such as a benchmark, does not touch the disk for this either.
    """
    if searched is None:
        return make()
    from burnish.cache import environment
    from burnish.cache.store import digest_of, is_switched_on

    if not is_switched_on():
        return make()
    name = digest_of((environment.stamp(), key))
    if (found := searched.read(name)) is None:
        found = make()
        if environment.is_unedited():
            searched.write(name, found)
    return found

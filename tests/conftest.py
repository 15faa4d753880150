import os
import tempfile

from burnish.backends.native import machine

# No test is served what another has compiled, and none touches the user's cache. Those of the cache turn it on.
_cache = tempfile.TemporaryDirectory()
os.environ.update(BURNISH_CACHE="0", BURNISH_CACHE_DIR=_cache.name)
machine.verifying = True

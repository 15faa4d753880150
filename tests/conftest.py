import os

from burnish.backends.native import machine

# No test is served what another has compiled, and none fills the user's cache. Those of the cache turn it on.
os.environ["BURNISH_CACHE"] = "0"
machine.verifying = True

"""What the backends that run without Python share: the run-time support, written in the IR, and what they export."""

from burnish.backends.standalone.bundle import Bundle, Entry, Item
from burnish.backends.standalone.expansion import OuterFrame, expand, refuse_host_calls
from burnish.backends.standalone.sites import Site, Sites

__all__ = ["Bundle", "Entry", "Item", "OuterFrame", "Site", "Sites", "expand", "refuse_host_calls"]

"""Give each temporary array a slot that it can share, and turn buffers into addresses."""

from burnish.memory.addresses import lower_buffers
from burnish.memory.plan import MemoryPlan, ValueLifetime, name_nodes, plan_memory

__all__ = ["MemoryPlan", "ValueLifetime", "lower_buffers", "name_nodes", "plan_memory"]

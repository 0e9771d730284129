"""Manifest x feature families -> table.

run.py makes a job of a manifest, schedule.py cuts that into tasks, task.py reads and computes one,
and outputs.py sends the rows to memory, a file or a folder.
One scheduler drives local threads and any executor, and hands results on in the table's order.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Run each workload between two marks. ``instructions.py`` starts this under callgrind."""

import gc
import os
import subprocess
import sys
from pathlib import Path

from workloads import workloads

jobs = workloads(folder=Path(sys.argv[1]))
for job in jobs.values():
    job()  # Imports, plans and caches are not part of the count.
gc.disable()

# Instrumenting only from here spares a minute of imports. Valgrind answers only while we run.
request = subprocess.Popen(
    ["callgrind_control", "--instr=on", str(os.getpid())],
    stdout=subprocess.DEVNULL,
    stderr=subprocess.DEVNULL,
)
while request.poll() is None:
    pass

os.getppid()  # The mark: callgrind starts a new file at each call.
for name, job in jobs.items():
    job()
    os.getppid()
    print(name)

"""Runs a command. Prints its process id at once, and its seconds and peak KiB at the end.

Linux counts a parent's peak memory as its child's too, so the parent has to be this small.
"""

import os
import sys
import time

argv = sys.argv[1:]
stdout_to_stderr = (os.POSIX_SPAWN_DUP2, 2, 1)

started = time.perf_counter()
pid = os.posix_spawn(argv[0], argv, os.environ, file_actions=[stdout_to_stderr])
print(pid, flush=True)
_, status, usage = os.wait4(pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))

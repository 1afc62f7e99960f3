import json
import subprocess
import sys

import pytest

# In a new process, each kernel is compiled or loaded once, and numba says so.
PROGRAM = """
import json, sys
from numba.core.dispatcher import Dispatcher
used, add = set(), Dispatcher.add_overload
def noting(self, compiled):
    if self.stats.cache_path and self.py_func.__module__.startswith("teamwire"):
        used.add(self.py_func.__name__)
    add(self, compiled)
Dispatcher.add_overload = noting

from teamwire.coordinator import running
from teamwire.coordinator.cluster.rehearsal import rehearse
from teamwire.workbench.simulations import find_simulation
model, stages = find_simulation(sys.argv[1]), []
for miniature in reversed(model(model.Config()).miniatures()):
    rehearse(miniature, 2)
    stages.append(sorted(used))
running.run(model, backend="inline", actors=2)
print(json.dumps([*stages, sorted(used)]))
"""


@pytest.mark.parametrize("model", ["team", "observe"])
def test_the_miniatures_compile_all_that_the_mission_needs(model):
    *first, rehearsed, needed = json.loads(
        subprocess.check_output([sys.executable, "-c", PROGRAM, model])
    )
    assert rehearsed == needed != []
    assert all(set(needed) - set(share) == {"step_agents"} for share in first)

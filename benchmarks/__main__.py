"""Runs every benchmark, or the modules named: python -m benchmarks [MODULE...]

Each part has a process of its own, so that none warms up another, and one Ray runs at a time.
"""

import importlib
import subprocess
import sys

MODULES = (
    "features",
    "agents",
    "teamsim",
    "observation",
    "peers",
    "maps",
    "radio",
    "sweeps",
    "learning",
    "simulate",
    "autopilot",
    "page",
    "recovery",
)

if unknown := set(sys.argv[1:]) - set(MODULES):
    raise SystemExit(f"There is no benchmark {unknown.pop()}. Choose from: {', '.join(MODULES)}.")
for module in (f"benchmarks.{name}" for name in sys.argv[1:] or MODULES):
    print(f"\n==== {module}", flush=True)
    for part in importlib.import_module(module).PARTS:
        subprocess.run([sys.executable, "-m", module, part.__name__], check=True)

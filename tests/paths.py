from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
FORMAT_1 = ROOT / "tests" / "format-1"  # small files that the first release wrote

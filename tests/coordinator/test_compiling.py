import os
import subprocess
import sys

import pytest

KERNEL = """
from teamwire.coordinator.compiling import kernel
from .part import part

@kernel
def whole():
    return part()
"""
PART = "from teamwire.coordinator.compiling import inlined\n@inlined\ndef part():\n    return {}\n"
CALL = "from toy.whole import whole; print(whole(), sum(whole.stats.cache_misses.values()))"


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy" / "whole.py").write_text(KERNEL)
    (tmp_path / "toy" / "part.py").write_text(PART.format(1))
    return tmp_path


def call(folder, processes=1, program=CALL, **options):
    """What each process prints: the kernel's answer, and how often it was compiled."""
    options |= {"cwd": folder, "stdout": subprocess.PIPE, "text": True}
    options.setdefault("env", os.environ | {"NUMBA_CACHE_DIR": str(folder)})
    command = [sys.executable, "-c", program]
    started = [subprocess.Popen(command, **options) for _ in range(processes)]
    return sorted(process.communicate()[0].split() for process in started)


def test_one_process_compiles_and_an_edit_in_another_file_is_noticed(toy):
    assert call(toy, 3) == [["1", "0"], ["1", "0"], ["1", "1"]]
    (toy / "toy" / "part.py").write_text(PART.format(22))
    assert call(toy) == [["22", "1"]]


def without_cache_folders(folder, temporary):
    """Each place lies under a file, where not even root can write."""
    (folder / "toy" / "__pycache__").touch()
    nowhere = str(folder / "toy" / "__pycache__" / "x")
    names = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME")
    return os.environ | dict.fromkeys(names, nowhere) | {"TMPDIR": str(temporary)}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep caches elsewhere")
def test_without_a_cache_folder_a_private_temporary_one_serves_or_none(toy):
    variables = without_cache_folders(toy, temporary=toy)
    assert [call(toy, env=variables) for _ in range(2)] == [[["1", "1"]], [["1", "0"]]]
    next(toy.glob("teamwire-kernels-*")).chmod(0o777)
    assert call(toy, env=variables) == [["1", "1"]]


def test_a_damaged_cache_is_rebuilt_and_loading_needs_no_compiler(toy):
    call(toy)
    next(toy.rglob("*.nbi")).write_bytes(b"")
    assert call(toy) == [["1", "1"]]
    program = f"{CALL}; import sys; print('numba.np.arraymath' in sys.modules)"
    assert call(toy, program=program) == [["1", "0", "False"]]

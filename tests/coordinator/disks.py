from contextlib import contextmanager

import pytest


@contextmanager
def files_limited_to(size):
    """The kernel refuses to make any file longer, as it would on a full disk."""
    resource = pytest.importorskip("resource", reason="Windows limits no file's size")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)

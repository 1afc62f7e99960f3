import signal
import sys

import hypothesis
import pytest

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """One Ray at a time: tests that start their own come before those that share one."""
    items.sort(key=lambda item: item.get_closest_marker("ray") is not None)


def pytest_runtest_setup(item):
    if sys.platform == "win32" and item.get_closest_marker("posix"):
        pytest.skip("Windows lacks what it needs")

import signal
import sys

import hypothesis
import pytest

from teamwire.coordinator.cluster.ray_session import is_connected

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


@pytest.fixture(autouse=True)
def only_marked_tests_start_ray(request):
    """The others may run beside those, and there is room for one Ray."""
    was_connected = is_connected()
    yield
    is_marked = any(map(request.node.get_closest_marker, ("ray", "own_ray", "browser")))
    assert is_marked or was_connected or not is_connected()

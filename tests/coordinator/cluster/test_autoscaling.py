"""How long a mission waits for cores. The test bed asks a real autoscaler."""

from unittest import mock

import pytest

from teamwire.coordinator.cluster import autoscaling
from teamwire.coordinator.errors import RunError


@pytest.mark.parametrize(
    ("managed", "cores", "arrives", "coming", "waits"),
    [
        (False, 0, 100, False, 0),
        (True, 4, 100, False, 0),
        (True, 0, 100, False, 100),
        (True, 1, 100, True, 100),
        (True, 1, 100, False, autoscaling.NOTICE_SECONDS),
        (True, 0, 1e9, True, autoscaling.CORELESS_SECONDS),
    ],
)
def test_it_waits_only_while_cores_may_come(monkeypatch, managed, cores, arrives, coming, waits):
    ray, clock = mock.Mock(), mock.Mock()
    clock.monotonic = lambda: clock.sleep.call_count * autoscaling.POLL_SECONDS
    ray.nodes.return_value = [{"Labels": {"ray.io/node-group": "head"} if managed else {}}]
    monkeypatch.setattr(autoscaling, "time", clock)
    monkeypatch.setattr(autoscaling, "_refused", set())
    monkeypatch.setattr(autoscaling, "_cores", lambda _: cores + 4 * (clock.monotonic() >= arrives))
    internals = "teamwire.coordinator.cluster.ray_internals"
    monkeypatch.setattr(f"{internals}.nodes_are_coming", lambda _: coming)

    if waits == autoscaling.CORELESS_SECONDS:
        with pytest.raises(RunError, match="offered no core"):
            autoscaling.grow_to(ray, 3)
    else:
        autoscaling.grow_to(ray, 3)
        autoscaling.grow_to(ray, 3)  # the next mission does not wait again

    assert clock.monotonic() == pytest.approx(waits, abs=1)
    asked = 3 * bool(waits)
    assert ray.util.placement_group.call_count == asked
    assert ray.util.remove_placement_group.call_count == asked

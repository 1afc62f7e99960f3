"""Runs agents that a test defines."""

from teamwire.coordinator import start


def ended(named, **inputs):
    """The result, and the agents as they ended."""
    with start(named, **{"backend": "inline", "members": 3, "steps": 5} | inputs) as mission:
        mission.advance()
        hosts = [station.host for station in mission.placement.stations]
        return mission.result(), [agent for host in hosts for agent in host.agents]


def rebuilt_often(named, every=1, **inputs):
    """The result of a run that is saved and restored again and again, as after a crash."""
    with start(named, **{"backend": "inline", "members": 3, "steps": 5} | inputs) as mission:
        while not mission.finished:
            mission.rebuild()
            mission.advance(every)
        return mission.result()

"""The wire ledger: every frame that really crossed a process boundary."""

import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np

COORDINATOR = -1  # stations are numbered from 0
_PERCENTS = (50, 90, 99)
_BINS_PER_E = 50  # round trips are kept as a histogram, exact to 1%, so that memory stays flat


class WireLedger:
    def __init__(self) -> None:
        self.restarts = 0
        self.nodes: dict[int, str] = {}  # where the coordinator and each station are now
        self.pids: dict[int, int] = {}
        self._processes: set[tuple[str, int]] = set()
        self._links: dict[tuple[int, int, bool], list[int]] = defaultdict(lambda: [0, 0])
        self._round_trips: dict[int, Counter[int]] = defaultdict(Counter)

    def place(self, station: int, node: str, pid: int) -> None:
        self.nodes[station], self.pids[station] = node, pid
        self._processes.add((node, pid))

    def count(self, sender: int, receiver: int, size: int, frames: int = 1) -> None:
        """Bytes that a receiver reads in shared memory may come without a frame of their own."""
        link = self._links[sender, receiver, self.nodes[sender] != self.nodes[receiver]]
        link[0] += frames
        link[1] += size

    def time(self, station: int, seconds: float) -> None:
        """Note the time from a tick to its reply, the station's computing included."""
        self._round_trips[station][round(_BINS_PER_E * math.log(max(seconds, 1e-9)))] += 1

    def summary(self) -> dict[str, Any]:
        links = [
            {
                "sender": _name(sender),
                "receiver": _name(receiver),
                "cross_node": cross_node,
                "frames": frames,
                "bytes": size,
                "round_trip_ms": _percentiles(
                    self._round_trips[receiver] if sender == COORDINATOR else Counter()
                ),
            }
            for (sender, receiver, cross_node), (frames, size) in sorted(self._links.items())
        ]
        return {
            "processes": len(self._processes),
            "frames": sum(link["frames"] for link in links),
            "bytes": sum(link["bytes"] for link in links),
            "restarts": self.restarts,
            "nodes": len({node for node, _ in self._processes}),
            "same_node_bytes": sum(link["bytes"] for link in links if not link["cross_node"]),
            "cross_node_bytes": sum(link["bytes"] for link in links if link["cross_node"]),
            "round_trip_ms": _percentiles(sum(self._round_trips.values(), Counter())),
            "links": links,
        }


def _name(end: int) -> str:
    return "coordinator" if end == COORDINATOR else f"actor {end}"


def _percentiles(histogram: Counter[int]) -> dict[str, float]:
    if not histogram:
        return {}
    bins = np.percentile(
        list(histogram), _PERCENTS, weights=list(histogram.values()), method="inverted_cdf"
    )
    milliseconds = (1000 * np.exp(bins / _BINS_PER_E)).round(3).tolist()
    return {f"p{percent}": value for percent, value in zip(_PERCENTS, milliseconds, strict=True)}

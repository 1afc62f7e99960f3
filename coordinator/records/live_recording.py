"""Keeps a live mission's latest steps in memory, as a recording that grows."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import with_room
from ..contract import Simulation
from ..engine.mission import Mission
from ..engine.result import Fields
from ..engine.watchers import Watcher
from ..messaging.ledger import Ledger
from ..messaging.outbox import TraceChunk
from .message_log import Section
from .message_sampling import WHOLE_BYTES, WHOLE_ROWS, MessageCollector, can_log
from .recorder import MOST_INSPECTED, header_of, mark_of, outcome_of
from .recording import Recording
from .scenes import SceneReader

MOST_SCENES, MOST_SCENE_BYTES, MOST_STATE_BYTES = 5000, 2**25, 2**25
STATES_SHARE = 0.1  # of the time, which reading every agent's state may take
_SMALL_SECTIONS = 32  # are joined into one, since a look-up pays for each section


class LiveRecording(Watcher):
    """Series and totals are kept whole. Of messages, scenes and states, the oldest are dropped.

    Its lists are appended to or replaced, so other threads may read `recording`.
    """

    def __init__(self, simulation: Simulation[Any]) -> None:
        self.reads_messages = can_log(simulation)
        self._small_sections, self._states_due, self._all_states_at = 0, 0.0, -1
        self._state_bytes: list[int] = []

    @contextmanager
    def watching(self, mission: Mission) -> Iterator[None]:
        self._mission, self._scenes = mission, SceneReader(mission)
        self.recording = Recording(Path(), header_of(mission))
        self._series = {name: np.zeros(0) for name in self.recording.measures}
        self.recording.series, self._collector = dict(self._series), None
        if self.reads_messages:
            self._collector = MessageCollector(mission.simulation, mission.step)
            self.recording.messages.vocabulary = self._collector.vocabulary
        self._take_scene()
        yield

    def take(self, messages: list[TraceChunk]) -> None:
        if self._collector:
            self._collector.take(messages)
        if self._scenes.moves:  # the world is here, even while the stations run ahead
            self._take_scene()

    def take_log(self, events: list[Any]) -> None:
        if self._collector:
            self._collector.take_log(events)

    def up_to_date(self) -> Recording:
        recording, step = self.recording, self._mission.step
        if step > recording.steps:
            for name, values in self._mission.series(recording.steps).items():
                self._series[name] = with_room(self._series[name], step)
                self._series[name][recording.steps : step] = values
            recording.series = {name: values[:step] for name, values in self._series.items()}
            if section := self._collector and self._collector.section(step):
                self._keep(section)
            self._take_scene()
            recording.steps = step
        return recording

    def take_traffic(self, ledger: Ledger) -> Fields:
        """Keep the totals so far, and return them."""
        totals = self._mission.traffic(ledger)
        self.recording.outcomes[self._mission.step] = outcome_of(totals)
        self.recording.traffic.append(mark_of(self._mission, ledger))
        return totals

    def take_states(self, agent: int | None, at_rest: bool) -> None:
        """Keep the state of `agent`, and that of all if there is time."""
        mission, recording, began = self._mission, self.recording, time.monotonic()
        count, step = mission.simulation.agents, mission.step
        of_all = count <= MOST_INSPECTED and (at_rest or began >= self._states_due)
        known = agent is not None and (state := recording.state(agent, step)) and state.step == step
        if step == self._all_states_at or not (of_all or (agent in range(count) and not known)):
            return
        states = mission.agent_states(range(count) if of_all else [agent or 0])
        if of_all:
            self._all_states_at = step
            self._states_due = began + (time.monotonic() - began) / STATES_SHARE
        recording.states.append((step, states))
        self._state_bytes.append(100 + sum(map(len, states.values())))
        if not len(self._state_bytes) % 16 and sum(self._state_bytes) > MOST_STATE_BYTES:
            half = len(self._state_bytes) // 2
            recording.states, self._state_bytes = recording.states[half:], self._state_bytes[half:]

    def _take_scene(self) -> None:
        scenes, step = self.recording.scenes, self._mission.step
        if scenes and scenes[-1]["step"] >= step:
            return
        scene = Fields(self._scenes.read(), step=step)
        if not self._scenes.moves and scenes and scenes[-1].get("edges") is scene.get("edges"):
            return
        before = scenes[-1] if scenes else {}
        size = sum(np.asarray(v).nbytes for name, v in scene.items() if v is not before.get(name))
        scenes.append(scene)
        if len(scenes) > (most := max(4, min(MOST_SCENES, MOST_SCENE_BYTES // size))):
            self.recording.scenes = scenes[-most * 3 // 4 :]

    def _keep(self, section: Section) -> None:
        import pyarrow as pa

        sections = [*self.recording.messages.sections, section]
        self._small_sections += 1
        if self._small_sections == _SMALL_SECTIONS or len(section.table) > WHOLE_ROWS // 50:
            small, self._small_sections = sections[-self._small_sections :], 0
            table = pa.concat_tables([each.table for each in small]).combine_chunks()
            is_whole = all(each.is_whole for each in small)
            sections[-len(small) :] = [Section(small[0].start, section.stop, is_whole, table)]
            sizes = np.array(
                [(len(b.table), b.table.get_total_buffer_size()) for b in sections[::-1]]
            )
            fit = (sizes.cumsum(axis=0) <= (WHOLE_ROWS, WHOLE_BYTES)).all(axis=1).sum()
            sections = sections[-max(1, fit) :]
        self.recording.messages.sections = sections

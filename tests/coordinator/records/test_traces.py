import subprocess
import sys
from itertools import pairwise

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from teamwire.coordinator import InputError, RunError, run, trace
from teamwire.coordinator.messaging import outbox
from teamwire.coordinator.records import trace_scans
from teamwire.teamsim import simulate
from tests.coordinator.damage import assert_same_or_refused
from tests.coordinator.toys import Flooding, with_host
from tests.paths import FORMAT_1


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    file = tmp_path_factory.mktemp("trace") / "trace.parquet"
    simulate(backend="inline", members=30, steps=80, ttl=5, density=20, trace=file)
    return file


def test_filters_and_top_senders_match_pandas(file):
    rows = pd.read_parquet(file).query(
        "(sender <= 2 or receiver <= 2) and kind in ('INFO', 'ROLE') and 10 <= step <= 40"
    )
    answer = trace(file, agent="0-2", kind="info, Role", step="10-40", top=2, limit=7)
    assert (answer.messages, answer.bytes, len(answer.rows)) == (len(rows), rows.bytes.sum(), 7)
    assert [s["messages"] for s in answer.top_senders] == rows.sender.value_counts()[:2].tolist()


@pytest.mark.parametrize("kind", ["INFO", "NOTICE", "ROLE"])
def test_a_token_is_followed_from_its_birth(file, kind):
    for message in trace(file, kind=kind, step="45-50", limit=10).rows:
        hops = trace(file, follow=message["id"]).rows
        assert message["id"] in [hop["id"] for hop in hops]
        for before, after in pairwise(hops):
            assert (after["sender"], after["step"]) == (before["receiver"], before["step"] + 1)
            assert after["ttl"] == before["ttl"] - 1
        first = hops[0]
        assert first["ttl"] == 4 if kind == "INFO" else first["sender"] == first["owner"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"kind": "ROLL"}, "Did you mean `role`"),
        ({"step": "x"}, "`step` must list numbers"),
        ({"follow": "7"}, "STEP:SENDER:SEQ"),
        ({"follow": "999:0:0"}, "No message"),
    ],
)
def test_a_bad_query_is_explained(file, query, message):
    with pytest.raises(InputError, match=message):
        trace(file, **query)


def test_a_damaged_trace_is_refused_or_read_whole(tmp_path):
    file = tmp_path / "trace.parquet"
    simulate(backend="inline", members=20, steps=25, loss=10, trace=file)
    token = trace(file, kind="INFO").rows[-1]["id"]
    assert_same_or_refused(file, lambda: (trace(file, limit=1000), trace(file, follow=token)), 300)


def test_answers_do_not_depend_on_how_the_file_is_cut(file, tmp_path, monkeypatch):
    token = trace(file, kind="INFO", step="45").rows[0]["id"]
    queries = [{"agent": "3", "step": "30-70", "limit": 500}, {"follow": token}]
    expected = [trace(file, **query) for query in queries]
    pq.write_table(pq.read_table(file), tmp_path / "cut.parquet", row_group_size=300)
    monkeypatch.setattr(trace_scans, "_BATCH_ROWS", 70)
    assert [trace(tmp_path / "cut.parquet", **query) for query in queries] == expected


def test_memory_does_not_grow_with_the_trace(file, tmp_path):
    script = (
        "import sys, pyarrow, teamwire.coordinator as c; c.trace(sys.argv[1], kind='ROLE');"
        "print(pyarrow.default_memory_pool().max_memory())"
    )
    rows, peaks = pa.concat_tables([pq.read_table(file)] * 5), []
    for groups in (2, 20):
        pq.write_table(pa.concat_tables([rows] * groups), tmp_path / "t", row_group_size=len(rows))
        peaks.append(int(subprocess.check_output([sys.executable, "-c", script, tmp_path / "t"])))
    assert peaks[1] < 1.2 * peaks[0]


def test_a_flood_is_stopped_and_its_trace_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_IN_FLIGHT", 5000)
    with pytest.raises(RunError, match=r"step 5, .* 5,000 messages .* share, .* agents 2 \(4,"):
        run(with_host(Flooding), backend="inline", members=3, trace=tmp_path / "t.parquet")
    assert pd.read_parquet(tmp_path / "t.parquet").step.max() == 4


def test_the_first_format_still_opens():
    """Never make this file again: it stands for the traces that users have."""
    answer = trace(FORMAT_1 / "trace.parquet", agent="3")
    assert (answer.messages, answer.rows[0]["id"]) == (17, "0:3:0")
    assert answer.top_senders[0] == {"sender": 3, "messages": 10, "bytes": 440}

"""Each reader, on seeded damage: it raises an InputError, or what it gives is sound."""

import collections
import contextlib
import csv
import functools
import io
import json
import random
import struct
import tomllib
import zlib
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

from teamwire import workbench
from teamwire.coordinator import InputError
from teamwire.coordinator.formats import frames
from teamwire.coordinator.formats.text_files import read_text
from teamwire.learning import Unreachable, fit, parse_goal
from teamwire.learning.archive import read_archive
from teamwire.learning.fitting.training import Interrupted
from tests.learning.factory import INPUTS, OUTPUTS, factory_runs
from tests.learning.mangling import JUNK, mangled, mangled_bytes

INLINE = {"backend": "inline"}
TINY = INLINE | {"generations": 1, "population": 1, "hidden": "4"}
RUNS = factory_runs(48)
OTHER_RUNS = RUNS | {"pace": RUNS["pace"] + 0.001}
STUDY = {
    "simulation": "observe",
    "runs": 1,
    "seed": 3,
    "fixed": {"steps": 5, "observers": 3},
    "grid": {"planner": ["kmeans", "random"]},
    "sample": {"points": 24, "method": "random", "ranges": {"targets": [2, 30], "loss": [0, 9]}},
}
SCENARIO = """title = "Trouble"
settle = 2
[start]
members = 10
steps = 12
[[event]]
step = 1
until = 4
set = { outage = "0-3" }
[[event]]
step = 5
maximize = "reward - 0.1*messages_per_agent"
require = ["ttl<=2"]
free = "ttl"
margin = 1
[[event]]
step = 7
until = 10
drift = { loss = 15 }
"""


def assert_plain_json(value):
    assert json.dumps(value, allow_nan=False)


def save_archive(path, header, arrays):
    with open(path, "wb") as stream:
        np.savez(stream, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def mangle_archive(source, target, kind, chance):
    header, arrays = read_archive(source, kind)
    header |= {"format": f"teamwire {kind}", "version": 1}
    if chance.random() < 0.15:
        name = chance.choice(list(arrays))
        arrays[name] = mangled(arrays[name], chance)
    else:
        header = mangled(header, chance)
    save_archive(target, header, arrays)


def reread(trained):
    trained.save("m.model")
    try:
        return workbench.load_model("m.model")
    except InputError as error:
        pytest.fail(f"Training wrote a model that cannot be read: {error}")


def sound_folder():
    if not Path("runs").exists():
        workbench.sweep(STUDY, "runs", **INLINE)
    return Path("runs")


def study(chance):
    damaged = mangled(STUDY, chance)
    if not isinstance(damaged, dict):
        raise InputError("A TOML file is always a table.")
    summary, sample = workbench.sweep(damaged, dry_run=True), damaged.get("sample")
    points = int(sample["points"]) if sample else 1
    points *= np.prod([len(values) for values in damaged.get("grid", {}).values()])
    assert summary.runs == points * int(damaged.get("runs", 1 if sample else 30))


def scenario(chance):
    if chance.random() < 0.5:
        Path("s.toml").write_bytes(mangled_bytes(SCENARIO.encode(), chance))
        given = "s.toml"
        workbench.load_scenario(given)
        written = tomllib.loads(read_text(given, "scenario", 10**6))
    else:
        given = written = mangled(tomllib.loads(SCENARIO) | {"model": "", "version": 1}, chance)
        if not isinstance(given, dict):
            raise InputError("A TOML file is always a table.")
    result = workbench.run("team", scenario=given, members=10, steps=12, **INLINE)
    assert_plain_json(result.to_dict())
    steps = {int(event["step"]) for event in written.get("event", [])}
    assert steps <= {segment.step for segment in result.segments}


@functools.cache
def factory_model():
    return fit(RUNS, INPUTS, OUTPUTS, **TINY).model


def goal(chance):
    def number():
        return chance.choice(["0", "2", "0.5", "30", "1e308", "1e-320", "7.", "٣"])

    def name():
        return chance.choice([*OUTPUTS, "MADE", "pace", "workers"])

    terms = [f"{chance.choice('+-')} {number()}*{name()}" for _ in range(chance.randint(1, 3))]
    limit = f"{name()}{chance.choice(['<', '<=', '>=', '='])}{chance.choice(['', '-'])}{number()}"
    question = chance.choice([{"maximize": " ".join(terms)}, {"target": f"made={number()}"}, {}])
    question["require"] = chance.choice([limit, f"{number()}<={limit}"])
    intact = chance.random() < 0.5
    if not intact:
        key = chance.choice(list(question))
        question[key] = mangled_bytes(question[key].encode(), chance).decode(errors="replace")
    parsed = parse_goal(factory_model(), **question)
    if intact and parsed.mix:
        meant = collections.defaultdict(float)
        for weight, output in (term.replace(" ", "").lower().split("*") for term in terms):
            meant[output] += float(weight)
        assert parsed.mix == meant
    with contextlib.suppress(Unreachable):
        proposal = workbench.configure(factory_model(), free="workers,pace", **question)
        assert_plain_json(proposal.to_json())
        assert all(bound.holds(proposal.config[bound.name]) for bound in parsed.bounds)


def model(chance):
    if not Path("sound.model").exists():
        workbench.train(sound_folder(), **TINY).model.save("sound.model")
    mangle_archive("sound.model", "m.model", "model", chance)
    loaded = workbench.load_model("m.model")
    for name, (mean, low, high) in workbench.predict(loaded).items():
        floor, ceiling = loaded.outputs[name].bounds
        assert floor <= low <= high <= ceiling and floor <= mean <= ceiling * (1 + 1e-9)
    assert loaded.card.scores is None or list(loaded.card.scores.outputs) == list(loaded.outputs)
    with pytest.raises(InputError):
        workbench.predict(loaded, set={"latency": 3})
    gain, price = loaded.outputs
    with contextlib.suppress(Unreachable):
        question = {"maximize": gain, "require": f"{price}<=1e9", "free": list(loaded.inputs)}
        proposal = workbench.configure(loaded, **question)
        assert_plain_json(proposal.to_json())
        loaded.point(proposal.config)


def training_checkpoint(chance):
    def interrupt(*_):
        raise KeyboardInterrupt

    options = TINY | {"generations": 2}
    if not Path("sound.checkpoint").exists():
        with pytest.raises(Interrupted):
            fit(RUNS, INPUTS, OUTPUTS, out="sound", progress=interrupt, **options)
    mangle_archive("sound.checkpoint", "m.checkpoint", "checkpoint", chance)
    resumed = fit(RUNS, INPUTS, OUTPUTS, out="m", **options)
    undisturbed = fit(RUNS, INPUTS, OUTPUTS, **options)
    assert resumed.model.weights.tobytes() == undisturbed.model.weights.tobytes()
    if not resumed.resumed_from:
        raise InputError("It was passed over.")


def training_table(chance):
    columns = {name: values.tolist() for name, values in RUNS.items()}
    name, how = chance.choice(list(columns)), chance.choice(["bytes", "cell", "column"])
    if how == "cell":
        columns[name][chance.randrange(48)] = chance.choice(JUNK)
    elif how == "column":
        odd = chance.choice(JUNK[:20])
        scaled = type(odd) is float and not isinstance(columns[name][0], str)
        columns[name] = [cell * odd if scaled else odd for cell in columns[name]]
    stream = io.StringIO()
    csv.writer(stream).writerows([columns, *zip(*columns.values(), strict=True)])
    content = stream.getvalue().encode()
    if how != "cell" and chance.random() < 0.4:
        pyarrow.parquet.write_table(pyarrow.table(columns), "t", write_page_checksum=True)
        content = Path("t").read_bytes()
    Path("t").write_bytes(mangled_bytes(content, chance) if how == "bytes" else content)
    use = chance.choice(["train", "train", "test", "predict"])
    if use == "predict":
        assert_plain_json(workbench.predict(factory_model(), table="t", out="p.parquet"))
        return
    if use == "test":
        reread(workbench.train(OTHER_RUNS, inputs=INPUTS, outputs=OUTPUTS, test="t", **TINY).model)
        return
    trained = reread(workbench.train("t", inputs=INPUTS, outputs=OUTPUTS, **TINY).model)
    assert_plain_json(workbench.predict(trained, table="t"))
    if how != "bytes":
        assert trained.card.training["rows"] == 48
        if not (pace := trained.inputs["pace"]).choices:
            written = np.array(columns["pace"], float)
            assert (pace.low, pace.high) == (written.min(), written.max())


def results_folder(chance):
    Path("copy").mkdir(exist_ok=True)
    for file in sound_folder().glob("*.parquet"):
        Path("copy", file.name).write_bytes(file.read_bytes())
    manifest = json.loads(Path("runs/_study.json").read_text())
    used = ("planner", "targets", "loss", "seed", "mean_observed", "bytes")
    if chance.random() < 0.6:
        name = chance.choice(used)
        manifest["columns"][name] = mangled(manifest["columns"][name], chance)
    else:
        manifest = mangled(manifest, chance)
    Path("copy/_study.json").write_text(json.dumps(manifest))
    use = chance.choice(["train", "train", "compare", "export", "plot"])
    if use == "train":
        assert reread(workbench.train("copy", **TINY).model).card.training["rows"] == 48
    elif use == "compare":
        assert_plain_json(workbench.compare("copy", "planner").to_json())
    elif use == "export":
        assert workbench.export("copy", "runs.csv").rows == 48
    else:
        assert workbench.plot("copy").figure.axes


def recording(chance):
    simulation = chance.choice(["team", "observe"])
    sound = Path(f"{simulation}.rec")
    if not sound.exists():
        events = {"event": [{"step": 2, "set": {"loss": 5}}]}
        size = {"members": 10} if simulation == "team" else {}
        workbench.run(simulation, scenario=events, record=sound, steps=4, **size, **INLINE)
    first_line, _, rest = sound.read_bytes().partition(b"\n")
    records = []
    while rest:
        stop = 8 + struct.unpack_from("<I", rest)[0]
        records.append(frames.decode(rest[8:stop]))
        rest = rest[stop:]
    at = chance.randrange(len(records))
    records[at] = mangled(records[at], chance)
    encoded = [frames.encode(record) for record in records]
    framed = [struct.pack("<II", len(each), zlib.crc32(each)) + each for each in encoded]
    Path("m.rec").write_bytes(first_line + b"\n" + b"".join(framed))
    use = {"out": "m.gif", "frames": 2} if chance.random() < 0.2 else {"verify": True} | INLINE
    done = workbench.replay("m.rec", **use)
    assert json.dumps(done.to_dict())
    if done.verification and done.verification.matches:
        truth = workbench.replay(sound).recording
        for name, values in done.recording.series.items():
            assert values.tolist() == truth.series[name][: len(values)].tolist()


CASES = {
    study: 200,
    scenario: 150,
    goal: 150,
    model: 200,
    training_checkpoint: 30,
    training_table: 100,
    results_folder: 40,
    recording: 60,
}


@pytest.mark.parametrize("reader", CASES)
def test_damage_is_refused_or_harmless(reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    accepted = 0
    for seed in range(CASES[reader]):
        with contextlib.suppress(InputError):
            reader(random.Random(seed))
            accepted += 1
    assert 0 < accepted < CASES[reader]

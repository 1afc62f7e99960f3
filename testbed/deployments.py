"""Checks that start a Ray of their own: by the Slurm script, and under an autoscaler."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .checks import expect
from .cluster import ADDRESS, NODE_OPTIONS, START_NODE, Cluster, Command
from .network import SHARED, wait_until

MISSION = ("team", "--members", 60, "--steps", 20)
_STEP, _STEP_LOG = SHARED / "step.json", SHARED / "step.log"
# No host can start a process on another, so this `srun` leaves its command for the test bed.
_SLURM = {
    "scontrol": "#!/bin/sh\necho head; echo worker1; echo worker2",
    "srun": f"""#!{sys.executable}
import json, os, sys
first = next(at for at, word in enumerate(sys.argv) if word.endswith("start-node"))
with open("{_STEP}.new", "w") as step:
    json.dump([sys.argv[first:], dict(os.environ)], step)
os.rename("{_STEP}.new", "{_STEP}")
os.execvp("tail", ["tail", "-n", "+1", "-f", "{_STEP_LOG}"])
""",
}
# Named as an external one, since Ray's wheel lacks the defaults that go with its own name.
_PROVIDER = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
_HEAD_ID = "f" * 51 + "00000"  # which Ray's provider of local nodes expects
_ELASTIC = {
    "cluster_name": "testbed",
    "max_workers": 2,
    "idle_timeout_minutes": 5,
    "provider": {
        "type": "external",
        "module": _PROVIDER,
        "gcs_address": ADDRESS,
        "head_node_id": _HEAD_ID,
    }
    | dict.fromkeys(("use_node_id_as_ip", "disable_node_updaters", "launch_multiple"), True),
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "worker": {
            "resources": {"CPU": 1, "object_store_memory": 200 * 2**20},
            "node_config": {},
            "min_workers": 0,
            "max_workers": 2,
        },
    },
    "auth": {},
    "file_mounts": {},
    "cluster_synced_files": [],
} | {
    f"{stage}_commands": []
    for stage in (
        "initialization",
        "setup",
        "head_setup",
        "worker_setup",
        "head_start_ray",
        "worker_start_ray",
    )
}


def slurm(cluster: Cluster) -> Iterator[str]:
    """slurm.sbatch runs a mission on three nodes, though the head's name resolves to loopback."""
    (programs := SHARED / "slurm").mkdir()
    for name, text in _SLURM.items():
        (programs / name).write_text(text)
        (programs / name).chmod(0o755)
    hosts = (SHARED / "hosts").read_text().replace(f"{cluster.head.address} ", "127.0.1.1 ")
    (programs / "hosts").write_text(hosts)
    job = {
        "TEAMWIRE_DEPLOY": str(START_NODE.parent),
        "SLURM_JOB_NODELIST": "all",
        "RAY_OPTIONS": " ".join(NODE_OPTIONS),
    }
    script = (
        "sh",
        "-c",
        f'PATH={programs}:$PATH bash "$@"',
        "-",
        START_NODE.with_name("slurm.sbatch"),
    )
    with _without_ray(cluster), _STEP_LOG.open("a") as log:
        cluster.head.check("mount", "--bind", programs / "hosts", "/etc/hosts")
        command = Command(cluster.head, *script, *MISSION, "--actors", 3, "--json", env=job)
        wait_until(lambda: _STEP.exists() or not command.running, "srun")
        if _STEP.exists():
            words, variables = json.loads(_STEP.read_text())
            for host in (cluster.worker1, cluster.worker2):
                host.start(*words, env=variables, stdout=log, stderr=subprocess.STDOUT)
        ended = command.end()
    expect((wire := ended.json()["wire"])["nodes"] == 3, f"its wire was {wire}")
    yield f"The job ran on 3 nodes, in {ended.seconds:.0f} s"


def autoscaler(cluster: Cluster) -> Iterator[str]:
    """A mission on a head without cores has Ray's autoscaler start workers, and runs on those."""
    config, log = SHARED / "elastic.json", SHARED / "elastic.log"
    config.write_text(json.dumps(_ELASTIC))
    options = ("--include-dashboard=false", "--num-cpus=0", f"--autoscaling-config={config}")
    variables = {
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "RAY_NODE_TYPE_NAME": "ray.head.default",
    } | dict.fromkeys(("RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"), _HEAD_ID)
    with _without_ray(cluster), log.open("w") as stream:
        streams = {"stdout": stream, "stderr": subprocess.STDOUT}
        head = cluster.head.start(
            START_NODE, "head", *NODE_OPTIONS, *options, env=variables, **streams
        )
        wait_until(lambda: "runtime started" in log.read_text() or head.poll(), "Ray on the head")
        expect(head.poll() is None, f"Ray did not start: {log.read_text()[-1500:]}")
        ended = cluster.teamwire(*MISSION, "--actors", 2).end()
    wire = ended.json()["wire"]
    expect(wire["cross_node_bytes"] and not wire["same_node_bytes"], f"its wire was {wire}")
    yield f"Each of its 2 actors got a new node; it took {ended.seconds:.0f} s"


@contextmanager
def _without_ray(cluster: Cluster) -> Iterator[None]:
    cluster.clear()
    try:
        yield
    finally:
        cluster.clear()

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from teamwire.coordinator.version import VERSION
from tests.paths import ROOT

DEPLOY = ROOT / "deploy"
SETTINGS = dict(re.findall(r"^(\w+)=(.*)", (DEPLOY / "ray.env").read_text(), re.MULTILINE))
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the scripts are for Linux nodes")


def load(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def test_compose_needs_a_token_and_publishes_nothing():
    compose = load("compose.yaml")
    assert SETTINGS["RAY_AUTH_MODE"] == "token"
    for service in compose["services"].values():
        assert not service.keys() & {"ports", "network_mode", "user", "privileged"}
        assert service["environment"]["RAY_AUTH_TOKEN"].startswith("${RAY_AUTH_TOKEN:?")
        assert service["command"][0].endswith("/start-node")
        assert service["image"] == f"teamwire:{VERSION}"
        assert all(compose["networks"][name]["internal"] for name in service["networks"])


@pytest.mark.parametrize("name", ["cluster", "job"])
def test_kuberay_needs_a_token_and_publishes_nothing(name):
    spec = load(f"kuberay/{name}.yaml")["spec"]
    cluster = spec.get("rayClusterSpec", spec)
    assert cluster["authOptions"] == {"mode": "token"}
    assert cluster["enableInTreeAutoscaling"]
    assert cluster["headGroupSpec"]["template"]["spec"]["automountServiceAccountToken"]
    assert cluster["headGroupSpec"]["serviceType"] == "ClusterIP"
    lowest, beyond = re.search(
        r'"ray>=([\d.]+),<([\d.]+)', (ROOT / "pyproject.toml").read_text()
    ).groups()
    assert lowest <= cluster["rayVersion"] < beyond
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = group["template"]["spec"]
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsNonRoot"]
        assert "hostNetwork" not in pod
        assert "ports" not in container
        assert container["image"] == f"teamwire:{VERSION}"
        variables = {entry["name"]: entry["value"] for entry in container["env"]}
        assert variables | {"RAY_AUTH_MODE": "token"} == SETTINGS


def test_the_image_is_not_root_and_is_given_all_that_it_installs():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    assert re.findall(r"^USER (.*)", dockerfile, re.MULTILINE)[-1] == "1000"
    assert "EXPOSE" not in dockerfile
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    (extra,) = re.findall(r"/source\[(\w+)]", dockerfile)
    assert extra in project["project"]["optional-dependencies"]
    copied = " ".join(re.findall(r"^COPY (.*) \S+$", dockerfile, re.MULTILINE)).split()
    needed = {*project["tool"]["setuptools"]["package-dir"].values(), *copied, "pyproject.toml"}
    assert needed <= set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))


def run_with_stand_ins(folder, script, *arguments, **variables):
    """Run a script that would start Ray. Return how it ended, and what each program was given."""
    note = (
        f"#!{sys.executable}\nimport json, os, sys, time\n"
        f"with open({str(folder / 'calls')!r}, 'a') as calls:\n"
        "    print(json.dumps([' '.join(sys.argv[1:]), dict(os.environ)]), file=calls)\n"
    )
    node = (
        "if os.environ.get('FAILS', '?') in sys.argv: sys.exit('No room for Ray')\n"
        "print('Ray runtime started', flush=True)\n"
        "time.sleep(300 * ('SLURM_JOB_NODELIST' in os.environ))"
    )
    stand_ins = {
        "ray": note + node,
        "ray_node": note + node,
        "teamwire": note + "sys.exit(7)",
        "python3": f'#!/bin/sh\n[ "$1" = -m ] && exec ray_node "$@"; exec {sys.executable} "$@"',
        "hostname": '#!/bin/sh\n[ "$1" = -i ] && echo 127.0.1.1 || echo 10.77.0.5',
        "scontrol": "#!/bin/sh\necho first; echo 127.0.0.2",
        "srun": '#!/bin/sh\nwhile [ ! -f "$1" ]; do shift; done; NODE_IP=127.0.0.2 exec "$@"',
    }
    for name, text in stand_ins.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    variables |= {"PATH": f"{folder}:{PATH}", "HOME": str(folder)}
    command = ["bash", DEPLOY / script, *arguments]
    ended = subprocess.run(command, env=variables, capture_output=True, text=True)
    return ended, [json.loads(line) for line in (folder / "calls").read_text().splitlines()]


@pytest.mark.parametrize(
    ("role", "place"),
    [("head", "--head --port 6379"), ("127.0.0.2:6379", "--address 127.0.0.2:6379")],
)
def test_a_node_starts_with_the_settings_and_not_on_loopback(tmp_path, role, place):
    _, [(arguments, variables)] = run_with_stand_ins(
        tmp_path, "start-node", role, "--num-cpus=3", RAY_AUTH_MODE="disabled"
    )
    assert arguments == f"start --block {place} --node-ip-address 10.77.0.5 --num-cpus=3"
    assert variables.items() >= SETTINGS.items()


JOB = {"TEAMWIRE_DEPLOY": str(DEPLOY), "SLURM_JOB_NODELIST": "x"}


def test_slurm_passes_the_command_on_with_a_secret_token(tmp_path):
    ended, calls = run_with_stand_ins(tmp_path, "slurm.sbatch", "sweep", "my study.toml", **JOB)
    head, worker, command = (arguments for arguments, _ in calls)
    assert head.startswith("-m teamwire.coordinator.cluster.ray_node start --block --head")
    assert "--address 10.77.0.5:6379" in worker
    assert (command, ended.returncode) == ("sweep my study.toml --address 10.77.0.5:6379", 7)
    (token,) = {variables["RAY_AUTH_TOKEN"] for _, variables in calls}
    assert len(token) == 64
    assert all(v.items() >= (SETTINGS | {"HOME": str(tmp_path)}).items() for _, v in calls)


@pytest.mark.parametrize(("failing", "started"), [("--head", 1), ("--address", 2)])
def test_a_slurm_job_fails_if_ray_does(tmp_path, failing, started):
    ended, calls = run_with_stand_ins(tmp_path, "slurm.sbatch", "team", FAILS=failing, **JOB)
    assert (ended.returncode, len(calls)) == (1, started)
    assert "No room for Ray" in ended.stderr


@pytest.mark.skipif(
    not all(shutil.which(tool, path=PATH) for tool in ("shellcheck", "kubernetes-validate")),
    reason="needs shellcheck and kubernetes-validate",
)
def test_validation_finds_a_fault_in_each_kind_of_file_and_none_in_the_others(tmp_path):
    copy = shutil.copytree(DEPLOY, tmp_path / "deploy")
    for name, right, wrong in (
        ("compose.yaml", "shm_size", "shm_sise"),
        ("kuberay/job.yaml", "runAsUser", "runsAsUser"),
        ("start-node", '"$role"', "$role"),
    ):
        (copy / name).write_text((copy / name).read_text().replace(right, wrong))
    command = [sys.executable, copy / "validate"]
    ended = subprocess.run(command, env=os.environ | {"PATH": PATH}, capture_output=True, text=True)
    assert ended.returncode == 1
    assert re.findall(r"^(.*): FAILED$", ended.stdout, re.MULTILINE) == [
        "start-node, slurm.sbatch",
        "compose.yaml",
        "kuberay/job.yaml, its pods",
    ]

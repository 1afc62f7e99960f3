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
    assert cluster["headGroupSpec"]["serviceType"] == "ClusterIP"
    series = ".".join(cluster["rayVersion"].split(".")[:2])
    assert f'"ray>={series},' in (ROOT / "pyproject.toml").read_text()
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
    """Run a script that would start Ray; return the arguments and variables that Ray would get."""
    report = (
        "import json, os, sys\n"
        "quiet = os.path.exists(os.path.expanduser('~/ray_bootstrap_config.yaml'))\n"
        "print(json.dumps([sys.argv[1:], dict(os.environ), quiet]))"
    )
    stand_ins = {
        "ray": f"#!{sys.executable}\n{report}",
        "scontrol": "#!/bin/sh\necho first; echo second",
        "srun": '#!/bin/sh\nwhile [ "$1" != env ]; do shift; done; exec "$@"',
    }
    for name, text in stand_ins.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    variables |= {"PATH": f"{folder}:{PATH}", "HOME": str(folder)}
    return json.loads(subprocess.check_output(["bash", DEPLOY / script, *arguments], env=variables))


@pytest.mark.parametrize(
    ("role", "place"), [("head", "--head --port 6379"), ("first:6379", "--address first:6379")]
)
def test_a_node_starts_with_the_settings(tmp_path, role, place):
    arguments, variables, _ = run_with_stand_ins(
        tmp_path, "start-node", role, "--num-cpus=3", NODE_IP="127.0.0.2", RAY_AUTH_MODE="disabled"
    )
    assert " ".join(arguments) == f"start --block {place} --node-ip-address 127.0.0.2 --num-cpus=3"
    assert variables.items() >= SETTINGS.items()


def test_slurm_passes_the_command_on_with_a_secret_token(tmp_path):
    job = {"SLURM_SUBMIT_DIR": str(tmp_path), "SLURM_JOB_NODELIST": "x", "SLURM_JOB_NUM_NODES": "2"}
    arguments, variables, quiet = run_with_stand_ins(
        tmp_path, "slurm.sbatch", "sweep", "my study.toml", TEAMWIRE_DEPLOY=str(DEPLOY), **job
    )
    assert arguments == [
        *("symmetric-run", "--address", "first:6379", "--min-nodes", "2", "--"),
        *("teamwire", "sweep", "my study.toml", "--address", "first:6379"),
    ]
    assert variables.items() >= SETTINGS.items()
    assert len(variables["RAY_AUTH_TOKEN"]) == 64
    assert quiet
    assert not Path(variables["HOME"]).exists()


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

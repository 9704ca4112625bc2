"""The overlays, as kubectl renders them."""

import json
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import yaml

from matchbus.settings import ROLES
from tests.support.stack import ROOT

OVERLAYS = ("trial", "production", "gke")
MONITORING = ROOT / "k8s/monitoring"
SCRAPED_NAMES = {role: role for role in ROLES} | {"api": "api-pods"}


def _kubectl(*arguments):
    """With no cluster to talk to, whatever the user has set up."""
    environment = os.environ | {"KUBECONFIG": os.devnull}
    return subprocess.check_output(["kubectl", *arguments], env=environment, text=True)


def _use_old_field_names(folder):
    """Debian 12's kubectl has Kustomize 2, which knows two fields by their earlier names."""
    for path in folder.glob("*/kustomization.yaml"):
        fields = yaml.safe_load(path.read_text())
        fields["bases"] = [name for name in fields["resources"] if name.startswith("../")]
        fields["resources"] = [name for name in fields["resources"] if name not in fields["bases"]]
        fields["patchesStrategicMerge"] = [patch["path"] for patch in fields.pop("patches", [])]
        path.write_text(yaml.safe_dump(fields))


@cache
def render(overlay):
    with tempfile.TemporaryDirectory() as temporary:
        folder = shutil.copytree(ROOT / "k8s", Path(temporary) / "k8s")
        if "kustomizeVersion" not in json.loads(_kubectl("version", "--client", "-o", "json")):
            _use_old_field_names(folder)
        return list(yaml.load_all(_kubectl("kustomize", folder / overlay), yaml.CSafeLoader))


def of_kind(overlay, *kinds):
    return {item["metadata"]["name"]: item for item in render(overlay) if item["kind"] in kinds}


def pods(overlay):
    """Pod templates, by the name of their Deployment or StatefulSet."""
    owners = of_kind(overlay, "Deployment", "StatefulSet")
    return {name: owner["spec"]["template"] for name, owner in owners.items()}


def container(overlay, name):
    (only,) = pods(overlay)[name]["spec"]["containers"]
    return only


def variables(overlay, name):
    """What a container is given, apart from Secrets."""
    given, maps = container(overlay, name), of_kind(overlay, "ConfigMap")
    sources = [source["configMapRef"] for source in given["envFrom"] if "configMapRef" in source]
    values = {key: value for map in sources for key, value in maps[map["name"]]["data"].items()}
    return values | {entry["name"]: entry["value"] for entry in given.get("env", [])}


def dashboard_queries():
    return {
        target["expr"]
        for path in MONITORING.glob("dashboards/*.json")
        for panel in json.loads(path.read_text())["panels"]
        for target in panel["targets"]
    }

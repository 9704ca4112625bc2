"""The deployment files are valid, and name only what the program has."""

import json
import re
from dataclasses import fields

import kubernetes_validate
import pytest
import yaml
from prometheus_client import REGISTRY

import matchbus.metrics  # noqa: F401
from matchbus.settings import ROLES, Settings
from matchbus_cli.flags import read_settings, variable
from matchbus_cli.main import main
from matchbus_gateway.net.addresses import Proxies
from matchbus_gateway.net.listeners import PORT_SETTINGS
from scripts import configuration, dashboards
from tests.deploy.manifests import (
    MONITORING,
    OVERLAYS,
    SCRAPED_NAMES,
    container,
    of_kind,
    pods,
    render,
    variables,
)
from tests.support.stack import ROOT

OLDEST_KUBERNETES = "1.30"
VARIABLES = {variable(field.name) for field in fields(Settings)}
DOCKERFILE = (ROOT / "Dockerfile").read_text()
IMAGE_VARIABLES = dict(re.findall(r"(MATCHBUS_\w+)=(\S+)", DOCKERFILE))
COMPOSE = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
SCRAPED = yaml.safe_load((MONITORING / "prometheus.yml").read_text())["scrape_configs"][0]

each_overlay = pytest.mark.parametrize("overlay", OVERLAYS)


def settings_of(words, environment, monkeypatch):
    """What the program makes of a command line and variables. Raises on what it does not know."""
    assert set(environment) <= VARIABLES
    with monkeypatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        context = main.get_command(None, words[0]).make_context(words[0], words[1:])
    settings = read_settings(context.params)
    Proxies(settings)
    return settings


def listening(role, settings):
    names = ("metrics_port", *(PORT_SETTINGS if role == "gateway" else ()))
    assert settings.metrics_host == "0.0.0.0"
    assert role != "gateway" or settings.host == "0.0.0.0"
    return {name.removesuffix("_port"): getattr(settings, name) for name in names}


def selected(overlay, labels):
    found = [p for p in pods(overlay).values() if labels.items() <= p["metadata"]["labels"].items()]
    assert found, labels
    return found


def port_names(pod):
    return {port["name"] for port in pod["spec"]["containers"][0]["ports"]}


def test_every_object_fits_the_strict_schema():
    distinct = {json.dumps(item): item for overlay in OVERLAYS for item in render(overlay)}
    for item in (item for item in distinct.values() if item["kind"] != "BackendConfig"):
        kubernetes_validate.validate(item, OLDEST_KUBERNETES, strict=True)
    misspelt = of_kind("trial", "Service")["redis"] | {"spec": {"prots": []}}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, OLDEST_KUBERNETES, strict=True)


@each_overlay
@pytest.mark.parametrize("role", ROLES)
def test_a_role_listens_where_its_pod_says_and_has_time_to_drain(overlay, role, monkeypatch):
    given = container(overlay, role)
    assert [*given["command"], given["args"][0]] == ["matchbus", role]
    settings = settings_of(given["args"], variables(overlay, role), monkeypatch)
    ports = {port["name"]: port["containerPort"] for port in given["ports"]}
    assert ports == listening(role, settings)
    assert ports["metrics"] == SCRAPED["dns_sd_configs"][0]["port"]

    pause = given["lifecycle"]["preStop"]["sleep"]["seconds"] if "lifecycle" in given else 0
    allowed = pods(overlay)[role]["spec"]["terminationGracePeriodSeconds"]
    assert allowed >= pause + settings.grace_seconds + 10


def test_the_load_signal_overlay_scales_on_a_metric_that_exists():
    for role in ("gateway", "worker"):
        scaler = of_kind("load-signal", "HorizontalPodAutoscaler")[role]
        kubernetes_validate.validate(scaler, OLDEST_KUBERNETES, strict=True)
        name = scaler["spec"]["metrics"][0]["pods"]["metric"]["name"]
        assert REGISTRY.get_sample_value(name) is not None


@each_overlay
def test_every_reference_leads_somewhere(overlay):
    services = of_kind(overlay, "Service")
    for service in services.values():
        for pod in selected(overlay, service["spec"]["selector"]):
            assert {port["targetPort"] for port in service["spec"]["ports"]} <= port_names(pod)
    assert SCRAPED["dns_sd_configs"][0]["names"] == list(SCRAPED_NAMES.values())
    for role, name in SCRAPED_NAMES.items():
        assert services[name]["spec"]["clusterIP"] == "None"
        assert selected(overlay, services[name]["spec"]["selector"]) == [pods(overlay)[role]]
    for role in ROLES:
        budget = of_kind(overlay, "PodDisruptionBudget")[role]["spec"]["selector"]["matchLabels"]
        assert selected(overlay, budget) == [pods(overlay)[role]]
    for scaler in of_kind(overlay, "HorizontalPodAutoscaler").values():
        target = of_kind(overlay, "Deployment")[scaler["spec"]["scaleTargetRef"]["name"]]
        assert "replicas" not in target["spec"]
    for policy in of_kind(overlay, "NetworkPolicy").values():
        for rule in policy["spec"].get("ingress", []):
            for pod in selected(overlay, policy["spec"]["podSelector"]["matchLabels"]):
                assert {port["port"] for port in rule["ports"]} <= port_names(pod)
    for pod in pods(overlay).values():
        for volume in pod["spec"].get("volumes", []):
            if "configMap" in volume:
                assert volume["configMap"]["name"] in of_kind(overlay, "ConfigMap")


def test_the_api_listens_where_its_pod_and_compose_say(monkeypatch):
    pod, service = container("production", "api"), COMPOSE["api"]
    assert service["networks"]["default"]["aliases"] == [SCRAPED_NAMES["api"]]
    for words, environment, port in (
        (pod["args"], variables("production", "api"), pod["ports"][1]["containerPort"]),
        (
            service["command"],
            IMAGE_VARIABLES | service["environment"],
            int(service["ports"][0].split(":")[2]),
        ),
    ):
        settings = settings_of(words, environment, monkeypatch)
        assert (settings.api_host, settings.api_port) == ("0.0.0.0", port)
        assert settings.metrics_port == SCRAPED["dns_sd_configs"][0]["port"]


def test_the_ingress_has_tls_and_leads_to_the_http_port():
    ingress = of_kind("production", "Ingress")["play"]["spec"]
    (rule,) = ingress["rules"]
    assert ingress["tls"][0]["hosts"] == [rule["host"]]
    backend = rule["http"]["paths"][0]["backend"]["service"]
    (port,) = of_kind("production", "Service")[backend["name"]]["spec"]["ports"]
    assert (port["name"], port["targetPort"]) == (backend["port"]["name"], "http")


@each_overlay
def test_no_port_that_carries_passwords_is_open_without_tls(overlay):
    specs = [service["spec"] for service in of_kind(overlay, "Service").values()]
    outside = [spec for spec in specs if spec.get("type", "ClusterIP") != "ClusterIP"]
    ports = {port["targetPort"] for spec in outside for port in spec["ports"]}
    assert ports == {"tcp", "published"}


@pytest.mark.parametrize("node", ["10.1.2.3", "172.20.0.9", "192.168.3.4", "100.64.0.7", "fd00::5"])
def test_production_finds_the_client_behind_hops_on_any_private_network(node, monkeypatch):
    proxies = Proxies(settings_of(["gateway"], variables("production", "gateway"), monkeypatch))
    assert proxies.forwarded_client(node, [f"198.51.100.1, 203.0.113.7, {node}"]) == "203.0.113.7"


def test_googles_balancer_keeps_websockets_and_names_the_client(monkeypatch):
    settings = settings_of(["gateway"], variables("gke", "gateway"), monkeypatch)
    notes = of_kind("gke", "Service")["play-http"]["metadata"]["annotations"]
    name = json.loads(notes["cloud.google.com/backend-config"])["default"]
    backend = of_kind("gke", "BackendConfig")[name]["spec"]
    assert backend["timeoutSec"] >= 3600
    assert backend["healthCheck"]["port"] == settings.http_port
    (header,) = backend["customRequestHeaders"]["headers"]
    assert header == f"{settings.forwarded_header}:{{client_ip_address}}"
    assert Proxies(settings).trusts("35.191.0.1")


@each_overlay
def test_those_who_need_the_database_may_reach_it_and_no_others(overlay):
    policy = of_kind(overlay, "NetworkPolicy")["to-postgres"]["spec"]
    assert [port for rule in policy["egress"] for port in rule["ports"]] == [{"port": 5432}]
    (who,) = policy["podSelector"]["matchExpressions"]
    upgrade = of_kind(overlay, "CronJob")["upgrade"]["spec"]["jobTemplate"]["spec"]["template"]
    users = [upgrade, *(pods(overlay)[role] for role in ("lobby", "matchmaker", "jobs", "api"))]
    assert set(who["values"]) == {pod["metadata"]["labels"][who["key"]] for pod in users}


@each_overlay
def test_the_upgrade_job_runs_only_when_asked_and_has_the_roles_image_and_settings(overlay):
    job = of_kind(overlay, "CronJob")["upgrade"]["spec"]
    (given,) = job["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    lobby = container(overlay, "lobby")
    assert job["suspend"]
    assert main.get_command(None, given["command"][1])
    assert (given["image"], given["envFrom"]) == (lobby["image"], lobby["envFrom"])


@each_overlay
def test_no_password_is_supplied(overlay):
    assert not of_kind(overlay, "Secret")
    assert not [name for name in variables(overlay, "lobby") if re.search("URL|PASS|SECRET", name)]
    assert {"secretRef": {"name": "matchbus"}} in container(overlay, "lobby")["envFrom"]


@pytest.mark.parametrize("role", ROLES)
def test_compose_and_the_image_run_a_role_on_the_ports_they_name(role, monkeypatch):
    service = COMPOSE[role]
    environment = IMAGE_VARIABLES | service["environment"]
    ports = listening(role, settings_of(service["command"], environment, monkeypatch))
    assert set(ports.values()) <= set(map(int, re.search(r"EXPOSE (.*)", DOCKERFILE)[1].split()))
    assert ports.pop("metrics") == SCRAPED["dns_sd_configs"][0]["port"]
    spans = [entry.rpartition(":")[2].split("-") for entry in service.get("ports", [])]
    published = {port for span in spans for port in range(int(span[0]), int(span[-1]) + 1)}
    assert published == set(ports.values())


def test_the_image_has_an_init_that_reaps_orphans():
    assert 'ENTRYPOINT ["tini", "--", "matchbus"]' in DOCKERFILE
    assert re.search(r"apt-get install .* tini\b", DOCKERFILE.rpartition("FROM ")[2])
    assert not any("entrypoint" in service for service in COMPOSE.values())


@pytest.mark.parametrize("role", ROLES)
def test_compose_points_a_role_at_its_postgresql(role):
    url = COMPOSE[role]["environment"]["MATCHBUS_DATABASE_URL"]
    given = COMPOSE["postgres"]["environment"]
    user, password = given["POSTGRES_USER"], given["POSTGRES_PASSWORD"]
    assert url == f"postgresql://{user}:{password}@postgres/{user}"


def test_compose_mounts_files_that_exist_and_has_no_default_password():
    mounts = [entry for service in COMPOSE.values() for entry in service.get("volumes", [])]
    assert all((ROOT / entry.split(":")[0]).exists() for entry in mounts if entry.startswith("."))
    assert set(re.findall(r"PASSWORD(\W\W)", " ".join(re.findall(r"\$\{.*?\}", str(COMPOSE))))) == {
        ":?"
    }


def test_alerts_and_docs_name_metrics_that_exist():
    families = {family.name for family in REGISTRY.collect() if family.name.startswith("matchbus")}

    def named(path):
        names = re.findall(r"\bmatchbus_\w+", path.read_text())
        return {re.sub(r"_(total|bucket|count)$", "", name) for name in names}

    assert named(MONITORING / "alerts.yml") <= families
    assert named(ROOT / "docs/monitoring.md") == families


def test_the_generated_files_are_current():
    """`make docs` writes them."""
    assert (ROOT / "docs/configuration.md").read_text() == configuration.render()
    shipped = next(map["data"] for map in render("trial") if "overview.json" in map.get("data", ()))
    assert {name: json.loads(text) for name, text in shipped.items()} == {
        f"{name}.json": json.loads(dashboards.render(name)) for name in dashboards.DASHBOARDS
    }

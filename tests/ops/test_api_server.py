"""What a real Kubernetes API server makes of the manifests."""

import uuid

import pytest

from tests.ops.files import BUILDS, build, production_with
from tests.ops.servers import api_server

pytestmark = pytest.mark.ops

# Only their operators have the schemas of these.
CUSTOM_KINDS = {"KafkaTopic", "PrometheusRule", "ScaledObject", "ServiceMonitor"}


class Namespace:
    """A new one, which enforces the `restricted` Pod Security level."""

    def __init__(self, client):
        self._client, self._name = client, f"test-{uuid.uuid4().hex[:8]}"
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        metadata = {"name": self._name, "labels": labels}
        client.post("/api/v1/namespaces", json={"metadata": metadata}).raise_for_status()
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
        assert self.apply(account) == []

    def apply(self, resource):
        """Server-side and strictly; returns the server's errors and warnings."""
        version, kind = resource["apiVersion"], resource["kind"]
        group = "/api/v1" if version == "v1" else f"/apis/{version}"
        known = self._client.get(group).raise_for_status().json()["resources"]
        plural = next(each["name"] for each in known if each["kind"] == kind)
        metadata = resource["metadata"] | {"namespace": self._name}
        answer = self._client.patch(
            f"{group}/namespaces/{self._name}/{plural}/{metadata['name']}",
            params={"fieldManager": "tests", "fieldValidation": "Strict"},
            headers={"Content-Type": "application/apply-patch+yaml"},
            json=resource | {"metadata": metadata},
        )
        errors = [] if answer.is_success else [answer.json()["message"]]
        return errors + answer.headers.get_list("Warning")

    def apply_all(self, folder):
        """The core resources, and a pod of each workload, since only pods meet Pod Security."""
        resources = [each for each in build(folder) if each["kind"] not in CUSTOM_KINDS]
        pods = [pod_of(each) for each in resources if "template" in each.get("spec", {})]
        assert pods
        return [complaint for each in resources + pods for complaint in self.apply(each)]


def pod_of(workload):
    """The pod that its controller would create."""
    template = workload["spec"]["template"]
    claims = [each["metadata"]["name"] for each in workload["spec"].get("volumeClaimTemplates", [])]
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": template["metadata"] | {"name": f"pod-{uuid.uuid4().hex[:8]}"},
        "spec": template["spec"] | {"volumes": template["spec"]["volumes"] + volumes},
    }


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as client:
        yield client


@pytest.fixture
def namespace(client):
    return Namespace(client)


@pytest.mark.parametrize("folder", BUILDS)
def test_the_core_resources_and_their_pods_are_accepted_without_a_warning(folder, namespace):
    assert namespace.apply_all(folder) == []


def test_the_optional_services_are_accepted_too(namespace, tmp_path):
    assert namespace.apply_all(production_with(["review", "images"], tmp_path)) == []


def test_production_can_be_switched_to_a_repartition_and_back(namespace):
    for overlay in ("production", "repartition", "production"):
        assert namespace.apply_all(f"overlays/{overlay}") == []


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"livenesProbe": {}}, "livenesProbe: field not declared in schema"),
        ({"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}}, "less than or equal"),
        ({"volumeMounts": [{"name": "absent", "mountPath": "/data"}]}, 'Not found: "absent"'),
        ({"securityContext": {}}, 'violates PodSecurity "restricted'),
    ],
    ids=["a misspelt field", "a request over its limit", "a missing volume", "privileges"],
)
def test_a_broken_manifest_is_rejected(fault, complaint, namespace):
    [workers] = build("base", "StatefulSet")
    workers["spec"]["template"]["spec"]["containers"][0] |= fault
    assert complaint in " ".join(namespace.apply(workers) + namespace.apply(pod_of(workers)))

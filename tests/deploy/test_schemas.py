"""Files that describe the service, against their schemas and against the server."""

import random
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from support import family
from support.server import ROOT, Server

TOOLS = Path(sys.executable).parent


def run(tool, *arguments, **options):
    result = subprocess.run([TOOLS / tool, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def test_compose():
    run("check-jsonschema", "--builtin-schema", "compose-spec", ROOT / "docker/compose.yaml")


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("docker/kubernetes/*.yaml")), ids=lambda p: p.name
)
def test_kubernetes(path):
    assert "passed for resource" in run("kubernetes-validate", "--strict", path)


def test_the_inference_service_holds_a_valid_pod(tmp_path):
    service = yaml.safe_load((ROOT / "docker/kubernetes/kserve/inference-service.yaml").read_text())
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": service["metadata"],
        "spec": service["spec"]["predictor"],
    }
    (tmp_path / "pod.yaml").write_text(yaml.safe_dump(pod))
    test_kubernetes(tmp_path / "pod.yaml")


def test_every_pod_may_drain_for_its_delay_and_the_deadline():
    def read(name):
        return yaml.safe_load((ROOT / "docker/kubernetes" / name).read_text())["spec"]

    deployment, service = read("deployment.yaml"), read("kserve/inference-service.yaml")
    for pod in (deployment["template"]["spec"], service["predictor"]):
        variables = {v["name"]: v["value"] for v in pod["containers"][0]["env"]}
        assert pod["terminationGracePeriodSeconds"] > float(variables["SAMEPAD_DRAIN_DELAY"]) + 60


def test_the_server_does_what_openapi_json_says(tmp_path):
    with Server("--max-tensor=16M", "--max-work=1e10") as server:
        spec = f"http://127.0.0.1:{server.port}/openapi.json"
        settings = ROOT / "tests/deploy/schemathesis.toml"
        print(run("schemathesis", "--config-file", settings, "run", spec, "--seed=1", cwd=tmp_path))


def test_the_replies_of_every_kind_of_op_fit_their_schemas():
    """schemathesis rarely draws a call that is valid."""
    r = random.Random(1)
    calls = [(c.route, c.request) for draw in family.DRAWS for c in [draw(r) for _ in range(8)]]
    image = {"shape": [1, 2, 5, 5], "fill": 1}
    calls.append(("layer", {"layer": "AvgPool2d(kernel_size=2)", "input": image}))
    with Server() as server:
        components = server.send("/openapi.json").json["components"]

        def check(schema, reply):
            assert reply.status == 200, reply.body
            root = {"$ref": f"#/components/schemas/{schema}", "components": components}
            jsonschema.Draft202012Validator(root).validate(reply.json)
            return reply

        for route, request in calls:
            output = check("Result", server.post(route, **request)).json["output"]
            cell = {"cell": [0] * len(output["shape"])} if output["shape"] else {}
            wrong = {"shape": output["shape"], "fill": 3}
            check("Explanation", server.post(f"{route}/explain", **request, **cell))
            check("Translations", server.post(f"{route}/translate", **request))
            check("Diagnosis", server.post(f"{route}/diagnose", **request, candidate=wrong))

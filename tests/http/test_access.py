"""Origins, keys, TLS, metrics and the access log."""

import http.client
import json
import os
import re
import ssl
import subprocess

import pytest

from support.loads import SMALL, SMALL_OUTPUT
from support.server import BINARY, Reply, Server, read_reply, wait_until


@pytest.mark.parametrize(
    "origin, host, allowed",
    [
        ("http://localhost:5173", "localhost:8080", True),
        ("https://app.localhost", "example.com", True),
        ("http://127.0.0.2:3000", "localhost", True),
        ("http://[::1]:3000", "localhost", True),
        ("http://192.0.2.7:8080", "192.0.2.7:8080", True),
        ("http://[2001:db8::1]:8080", "[2001:db8::1]:8080", True),
        ("http://192.0.2.7:3000", "192.0.2.7:8080", False),
        ("http://rebound.example:8080", "rebound.example:8080", False),
        ("http://localhost.example.com", "localhost", False),
        ("http://127.0.0.1.example.com", "localhost", False),
        ("http://localhost:80@example.com", "localhost", False),
        ("http://notlocalhost", "localhost", False),
        ("null", "localhost", False),
        ("https://samepad.example", "samepad.example", True),
        ("https://samepad.example:8443", "samepad.example:8443", True),
        ("https://samepad.example:8443", "samepad.example", False),
        ("https://other.example", "samepad.example", False),
    ],
)
def test_origins_by_default(server, origin, host, allowed):
    reply = server.send("/v1/conv2d", SMALL, {"Origin": origin, "Host": host})
    assert reply.status == (200 if allowed else 403)
    assert reply.headers["Access-Control-Allow-Origin"] == (origin if allowed else None)
    assert allowed or "--cors-origin" in reply.json["error"]


@pytest.mark.parametrize(
    "host, status",
    [
        ("localhost:8080", 200),
        ("app.LOCALHOST", 200),
        ("192.0.2.7:8080", 200),
        ("[::1]:8080", 200),
        ("rebound.example", 403),
        ("localhost.example.com:8080", 403),
        ("127.0.0.1.example.com", 403),
    ],
)
def test_a_get_must_name_this_machine(server, host, status):
    named = {"Host": host}
    for path in ("/v1/models", "/metrics"):
        assert server.send(path, headers=named).status == status
        assert server.send(path, headers=named, method="HEAD").status == status
    assert [server.send(path, headers=named).status for path in ("/healthz", "/")] == [200, 200]
    assert server.send("/v1/conv2d", SMALL, named).status == 200


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Sec-Fetch-Site": "none"}, 200),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "https://a.example", "Sec-Fetch-Site": "same-origin", "Host": "[::1]"}, 200),
        ({"Origin": "https://a.example", "Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "http://a.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Origin": "https://a.example", "Upgrade-Insecure-Requests": "1"}, 403),
    ],
)
def test_a_browser_vouches_for_a_page_on_https(server, headers, status):
    assert server.send("/v1/ops", headers={"Host": "a.example"} | headers).status == status


@pytest.mark.parametrize("origin", ["null", "http://a.example:3000"])
def test_the_flag_that_allows_an_origin_is_sent_and_printed_once(origin):
    with Server() as server:
        errors = {server.send("/v1/ops", headers={"Origin": origin}).json["error"] for _ in "ab"}
        server.send("/v1/ops", headers={"Origin": "http://a.example/\x1b[2J"})
        printed = [line for line in server.stderr.splitlines() if "--cors-origin" in line]
    assert printed == [f"samepad: {error}" for error in errors]
    assert printed[0].endswith(f" --cors-origin {origin}")


def test_the_refusal_of_a_name_gives_the_flag_that_allows_it(server):
    named = {"Host": "proxy.example:8443"}
    flag = re.search(r"--cors-origin \S+$", server.send("/v1/ops", headers=named).json["error"])
    with Server(*flag[0].split()) as allowing:
        assert allowing.send("/v1/ops", headers=named).status == 200
        assert allowing.send("/v1/ops", headers={"Host": "other.example"}).status == 403


def test_with_a_key_any_name_will_do():
    with Server(env={"SAMEPAD_API_KEY": "k"}) as server:
        headers = {"Host": "proxy.example", "Authorization": "Bearer k"}
        assert server.send("/metrics", headers=headers).status == 200
        for origin, status in {"http://proxy.example": 200, "http://other.example": 403}.items():
            assert server.send("/v1/conv2d", SMALL, headers | {"Origin": origin}).status == status
        assert server.send("/openapi.json").status == 200


@pytest.mark.parametrize(
    "target, status",
    [
        ("http://localhost:1/v1/ops?a=b", 200),
        ("HTTPS://localhost", 200),
        ("http://rebound.example/v1/ops", 403),
    ],
)
def test_a_target_may_be_a_whole_url_whose_host_counts(server, target, status):
    with server.socket(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()) as client:
        assert read_reply(client).status == status


def test_listed_origins():
    flags = ["--cors-origin", "https://a.example/", "--cors-origin", "https://b.example:8443,null"]
    with Server(*flags) as server:
        for origin, status in {
            "https://a.example": 200,
            "https://b.example:8443": 200,
            "null": 200,
            "http://a.example": 403,
            "https://b.example": 403,
        }.items():
            assert server.send("/v1/ops", headers={"Origin": origin}).status == status


def test_a_page_can_read_errors_and_the_padding_header(server):
    page = {"Origin": "http://localhost:3000"}
    for body in (SMALL, b"{"):
        headers = server.send("/v1/conv2d?format=npy", body, page).headers
        assert headers["Access-Control-Allow-Origin"] == page["Origin"]
        assert "Samepad-Padding" in headers["Access-Control-Expose-Headers"]


def test_an_api_key(tmp_path):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfs3cret\r\n")
    with Server("--api-key-file", tmp_path / "key") as server:
        for wrong in ("", "Bearer ", "Bearer s3cre", "Bearer s3crets3cret", "Basic s3cret"):
            reply = server.send("/v1/conv2d", SMALL, {"Authorization": wrong})
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert server.send("/v1/conv2d", bytes(32 << 20)).status == 401
        assert server.send("/v1/conv2d", SMALL, {"Authorization": "bearer s3cret"}).status == 200
        statuses = [server.send(p).status for p in ("/healthz", "/readyz", "/metrics", "/v1/ops")]
        assert statuses == [200, 200, 401, 401]
        preflight = server.send("/v1/conv2d", None, {"Origin": "http://localhost"}, "OPTIONS")
        assert preflight.status == 204
        assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
        assert "s3cret" not in server.stdout + server.stderr


def test_https(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    trust = ssl.create_default_context(cafile=cert)

    with Server("--tls-cert", cert, "--tls-key", key, "--max-body=8M") as server:

        def post(path, body):
            client = http.client.HTTPSConnection(
                "127.0.0.1", server.port, context=trust, timeout=20
            )
            client.request("POST", path, body)
            return Reply(client.getresponse())

        assert post("/v1/conv2d", SMALL.ljust(4 << 20)).output.tolist() == SMALL_OUTPUT
        large = b'{"input": {"shape": [900, 900], "fill": 7}, "ksize": 1}'
        assert (post("/v1/max_pool2d?format=npy", large).output == 7).all()
        assert post("/v1/conv2d", bytes(16 << 20)).status == 413
        assert post("/v1/conv2d?a=" + "x" * 64_000, b"").status == 431

    swapped = [BINARY, "--port=0", "--tls-cert", key, "--tls-key", cert]
    assert b"matching pair" in subprocess.run(swapped, capture_output=True, timeout=20).stderr


def test_metrics_count_by_op_and_status_and_clients_add_no_labels():
    with Server() as server:
        size = len(server.send("/v1/conv2d", SMALL).body)
        server.send("/v1/conv2d", b"{")
        for i in range(20):
            server.send(f"/v1/op{i}%22/padding?{i}", b"", method=f"M{i}")
        labels = '{route="/v1/{op}",op="conv2d",status="200"'
        assert server.metric(f"requests_total{labels}") == 1
        assert server.metric(f"request_bytes_total{labels}") == len(SMALL)
        assert server.metric(f"response_bytes_total{labels}") == size
        assert server.metric(f'request_seconds_bucket{labels},le="30"') == 1
        assert server.metric('requests_total{route="unknown",op="",status="404"') == 20
        assert server.send("/metrics").body.count(b"\nsamepad_requests_total") == 4


def test_the_access_log_is_json_without_queries_or_tensors():
    with Server("--access-log") as server:
        first = server.send("/v1/conv2d?pad_fill=4242", SMALL, {"X-Request-Id": "trace-1"})
        second = server.send("/a%0A%22%FF%1B", headers={"X-Request-Id": '"}'})
        wait_until(lambda: server.stdout.count("\n") == 2)
        entries = [json.loads(line) for line in server.stdout.splitlines()]
        assert [e["id"] for e in entries] == ["trace-1", second.headers["X-Request-Id"]]
        assert first.headers["X-Request-Id"] == "trace-1" and '"' not in entries[1]["id"]
        seen = [(e["client"], e["method"], e["path"], e["status"]) for e in entries]
        assert seen == [
            ("127.0.0.1", "POST", "/v1/conv2d", 200),
            ("127.0.0.1", "GET", '/a "\\xFF\\x1B', 404),
        ]
        assert "pad_fill" not in server.stdout and "filter" not in server.stdout


def test_an_access_log_that_no_one_reads_holds_up_nothing(tmp_path):
    os.mkfifo(tmp_path / "log")
    reader = os.open(tmp_path / "log", os.O_RDONLY | os.O_NONBLOCK)
    redirect = ["sh", "-c", 'exec "$@" > "$0"', tmp_path / "log"]
    with Server("--access-log", prefix=redirect) as server:
        client = server.connect()
        for _ in range(5000):  # their lines outgrow the pipe and the server's own buffers
            client.request("GET", "/" + "x" * 120, headers={"X-Request-Id": "i" * 64})
            assert Reply(client.getresponse()).status == 404
        client.close()
        assert 0 < server.metric("access_log_dropped_total") < 5000
    with open(reader) as log:  # SIGTERM has ended the server, which left only whole lines
        assert {json.loads(line)["status"] for line in log} == {404}

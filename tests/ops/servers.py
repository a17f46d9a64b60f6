"""A real Kubernetes API server and a real Prometheus, on loopback."""

import secrets
import ssl
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from tests.ops.files import RULES, write_yaml
from tests.support.broker import free_port
from tests.support.tools import tool


@contextmanager
def api_server(folder):
    """Yield an administrator's client. No controller or kubelet runs, so no pod starts."""
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, certificate = free_port(), secrets.token_hex(), folder / "apiserver.crt"
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peer,
    }
    server = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": folder,
        "token-auth-file": folder / "tokens.csv",
        "authorization-mode": "RBAC",
        "service-cluster-ip-range": "10.0.0.0/24",
        "service-account-issuer": "pamas",
        # The key that it makes for TLS will do, since no service account's token is used.
        "service-account-key-file": folder / "apiserver.key",
        "service-account-signing-key-file": folder / "apiserver.key",
    }
    with _running("etcd", etcd, folder), _running("kube-apiserver", server, folder) as wait_until:
        wait_until(lambda: "Serving securely" in (folder / "kube-apiserver.log").read_text())
        with httpx.Client(
            base_url=f"https://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=certificate),
            trust_env=False,
            timeout=60,
        ) as client:
            wait_until(lambda: client.get("/readyz").is_success)
            yield client


@contextmanager
def prometheus(folder, target):
    """Yield a function that answers a query. The server scrapes `target`, and has the alerts."""
    address = f"127.0.0.1:{free_port()}"
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(write_yaml(folder / "rules.yaml", RULES))],
        "scrape_configs": [{"job_name": "pamas", "static_configs": [{"targets": [target]}]}],
    }
    options = {
        "config.file": write_yaml(folder / "prometheus.yaml", config),
        "storage.tsdb.path": folder / "tsdb",
        "web.listen-address": address,
    }
    with (
        _running("prometheus", options, folder) as wait_until,
        httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as client,
    ):

        def query(expression):
            answer = client.get("/api/v1/query", params={"query": expression})
            assert answer.is_success, answer.text
            return [float(series["value"][1]) for series in answer.json()["data"]["result"]]

        wait_until(lambda: client.get("/-/ready").is_success)
        yield query


@contextmanager
def _running(name, options, folder):
    log = folder / f"{name}.log"
    command = [tool(name), *(f"--{option}={value}" for option, value in options.items())]
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if condition():
                    return
            time.sleep(0.2)
        raise AssertionError(f"{name} did not start:\n{log.read_text()[-3000:]}")

    try:
        yield wait_until
    finally:
        process.kill()
        process.wait()

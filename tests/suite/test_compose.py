"""The Compose file: its exact commands as local processes, and its containers where Docker runs."""

import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from hotwash.client import Client
from tests.servers import Redis, eventually, free_port
from tests.suite.main_job import run_main_job
from tests.suite.processes import TOKEN, Services, clean_environment

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
OURS = ("orchestrator", "scorer", "trainer", "miner")


def test_no_secret_has_a_default_and_only_loopback_is_published():
    text = (ROOT / "docker-compose.yml").read_text()
    uses = re.findall(r"\${\w*(?:PASSWORD|TOKEN)(.{2})", text)
    assert set(uses) == {":?"}
    published = {n: s["ports"] for n, s in COMPOSE.items() if "ports" in s and "profiles" not in s}
    assert set(published) == {"orchestrator", "scorer"}
    assert all(port.startswith("${HOTWASH_BIND:-127.0.0.1}") for [port] in published.values())


def test_the_main_job_runs_on_postgresql_and_redis_with_the_compose_commands(
    tmp_path, postgres, testbed_runs
):
    """`IMAGE_VENVS` may name a folder with a venv for each build target, to use in its place."""
    redis = Redis()
    services = Services(tmp_path, postgres.new_database(), redis.url)
    local = {
        r"postgresql://hotwash:.+@postgres:5432/hotwash": services.settings["database_url"],
        r"redis://:.+@redis:6379/0": redis.url,
        r"\${HOTWASH_TOKEN.*}": TOKEN,
        r"http://scorer:8601": services.scorer_url,
        r"0\.0\.0\.0": "127.0.0.1",
        r"8600": str(services.port),
        r"8601": str(services.port + 1),
    }

    def localised(word):
        return next((new for old, new in local.items() if re.fullmatch(old, word)), word)

    def command(name, words):
        venvs, target = os.environ.get("IMAGE_VENVS"), COMPOSE[name]["build"]["target"]
        programs = Path(venvs, target, "bin") if venvs else Path(sys.executable).parent
        return [programs / words[0], *map(localised, words[1:])]

    def environment(name):
        own = {key: localised(value) for key, value in COMPOSE[name]["environment"].items()}
        return clean_environment(dir=tmp_path / name) | own

    def is_healthy(name):
        check = command(name, COMPOSE[name]["healthcheck"]["test"][1:])
        return subprocess.run(check, env=environment(name), capture_output=True).returncode == 0

    try:
        with closing(services), services.client() as client:
            for name in OURS:
                services.start(name, command(name, COMPOSE[name]["command"]), environment(name))
            services.wait_until_ready()
            run_main_job(client, testbed_runs)
            assert all(map(is_healthy, OURS))
            for name in ("scorer", "miner"):
                services.stop(name)
                eventually(lambda name=name: not is_healthy(name))
    finally:
        redis.stop()


@pytest.mark.docker
def test_the_main_job_runs_in_containers(tmp_path, testbed_runs):
    import docker

    try:
        engine = docker.from_env()
    except docker.errors.DockerException:
        pytest.skip("needs a Docker engine")
    secrets, port = tmp_path / "secrets", free_port(2)
    project = f"hotwash-test-{port}"
    subprocess.run([ROOT / "scripts" / "secrets", secrets], check=True)
    environment = clean_environment(port=port, scorer_port=port + 1)

    def compose(*words):
        command = ["docker", "compose", "--project-name", project, "--env-file", secrets, *words]
        subprocess.run(command, cwd=ROOT, env=environment, check=True)

    try:
        compose("up", "--build", "--wait")
        token = re.search(r"HOTWASH_TOKEN=(\w+)", secrets.read_text())[1]
        with Client(f"http://127.0.0.1:{port}", token) as client:
            run_main_job(client, testbed_runs)
        label = f"com.docker.compose.project={project}"
        containers = engine.containers.list(filters={"label": label})
        assert len(containers) == 6
        assert all(container.exec_run("id -u").output.strip() != b"0" for container in containers)
    finally:
        compose("down", "--volumes", "--rmi", "local")

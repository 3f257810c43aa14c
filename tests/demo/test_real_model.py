import socket
import subprocess

import httpx
import pytest
from tenacity import retry, stop_after_delay, wait_fixed

pytestmark = pytest.mark.llama

FLAGS = (
    "--host 127.0.0.1 --threads 1 --ctx-size 512 --parallel 1 --n-gpu-layers 0 "
    "--spec-type ngram-simple --spec-ngram-simple-size-n 2 --spec-ngram-simple-size-m 4"
)


@retry(stop=stop_after_delay(60), wait=wait_fixed(0.2), reraise=True)
def wait_until_healthy(client):
    client.get("/health").raise_for_status()


@pytest.fixture
def client(llama_server, small_model):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
        subprocess.Popen([llama_server, "-m", small_model, "--port", str(port), *FLAGS.split()]) as server,
    ):
        try:
            wait_until_healthy(client)
            yield client
        finally:
            server.kill()


def ask(client, prompt):
    body = {"messages": [{"role": "user", "content": prompt}], "max_tokens": 24, "temperature": 0}
    reply = client.post("/v1/chat/completions", json=body).raise_for_status().json()
    return reply["choices"][0]["message"]["content"], reply["timings"]


def test_the_converted_model_answers_sensibly_and_its_drafts_are_accepted(client):
    assert "Paris" in ask(client, "What is the capital of France?")[0]
    text, timings = ask(client, "Repeat this three times: The red boat sails across the quiet lake.")
    assert "The red boat sails across the quiet lake" in text
    assert timings["draft_n_accepted"] > 0

"""Real llama.cpp and a real small model, from the cache that the demo uses."""

import os

import pytest

from orchestrator.demo import server, weights
from orchestrator.model.errors import InputError
from orchestrator.model.events import Events


def _or_skip(fetch, *args):
    try:
        return fetch(*args, Events())
    except InputError as error:
        if os.environ.get("ORCHESTRATE_REQUIRE_REAL") == "1":
            pytest.fail(f"ORCHESTRATE_REQUIRE_REAL=1, but: {error}", pytrace=False)
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def llama_server():
    return _or_skip(server.llama_server)


@pytest.fixture(scope="session")
def small_model():
    return _or_skip(weights.gguf_model, weights.SMALL_MODEL)

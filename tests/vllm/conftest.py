import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def vllm_bin():
    if "VLLM_ENV" not in os.environ:
        pytest.skip("needs real vLLM: run scripts/test-vllm")
    return Path(os.environ["VLLM_ENV"]) / "bin"

import pytest

from orchestrator.model.secrets import is_secret_name, scrub, scrub_data


@pytest.mark.parametrize(
    "name", ["HF_TOKEN", "VLLM_API_KEY", "--api-key", "--hf-token", "DB_PASSWORD", "HF_TOKEN_READ"]
)
def test_secret_names_are_recognised(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name", ["max_tokens", "TOKENIZERS_PARALLELISM", "--tokenizer-mode", "MONKEY", "HF_TOKEN_PATH"]
)
def test_ordinary_names_are_not(name):
    assert not is_secret_name(name)


def test_secrets_are_masked_by_key_flag_and_shape():
    data = {"env": {"HF_TOKEN": "x"}, "args": ["--api-key", "y", "w", "--hf-token=z", "--seed", "1"]}
    assert scrub_data(data) == {
        "env": {"HF_TOKEN": "***"},
        "args": ["--api-key", "***", "***", "--hf-token=***", "--seed", "1"],
    }
    assert scrub(f"using hf_{'a' * 34} at https://me:pw@host/") == "using *** at https://***@host/"

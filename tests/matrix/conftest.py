import pytest

from orchestrator.matrix.read import read_matrix

BASE = {"name": "n", "model": "org/m", "engines": "[vllm]", "concurrency": "[1]"}


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads text as m.yaml, with the required keys that it lacks added below it."""
    monkeypatch.chdir(tmp_path)

    def read(text="", *overrides, encoding="utf-8"):
        given = {line.partition(":")[0].lower() for line in text.splitlines()}
        rest = "".join(f"{key}: {value}\n" for key, value in BASE.items() if key not in given)
        path = tmp_path / "m.yaml"
        path.write_bytes(f"{text}\n{rest}".encode(encoding))
        return read_matrix(path.relative_to(tmp_path), overrides)

    return read


@pytest.fixture
def good(read):
    def good(*args, **kwargs):
        file = read(*args, **kwargs)
        assert file.problems == []
        return file.matrix

    return good

import pytest

from orchestrator.load.prompts.draw import draw_prompts
from orchestrator.model.events import Events


@pytest.fixture(scope="session")
def draw():
    def run(dataset, count=100, *, seed=0, spare=0, tokenizer=lambda: None, **more):
        return draw_prompts(
            str(dataset), count, seed=seed, spare=spare, tokenizer=tokenizer, events=Events(), **more
        )

    return run


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prompts")

    def run(content, name="prompts"):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return run

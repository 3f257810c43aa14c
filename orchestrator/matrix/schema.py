"""The keys of a matrix. The JSON Schema for editors is generated from these models."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from orchestrator.model.cell import DEFAULT_WORKLOAD

NONE = "none"
METHODS = ("dspark", "mtp", "eagle", "eagle3", "dflash", "draft_model", "ngram", "suffix")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Method(Section):
    method: str
    label: str | None = None
    model: str | None = None
    draft_model: str | None = None
    spec_tokens: list[int] | None = None
    options: dict[str, Any] = {}
    args: list[str] = []


class Engine(Section):
    service: str | None = None
    label: str | None = None
    model: str | None = None
    image: str | None = None
    command: list[str] | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    volumes: list[str] = []
    network: Literal["bridge", "host"] | None = None
    shm_size: str | None = None
    gpus: int | list[str] | None = None
    spec_methods: list[Method] | None = None
    spec_tokens: list[int] | None = None


class Definition(Section):
    """A file in `services/`."""

    adapter: str
    image: str | None = None
    command: list[str]
    container_command: list[str] | None = None  # where the program has another path in the image
    args: list[str] = []
    env: dict[str, str] = {}
    volumes: list[str] = []
    network: Literal["bridge", "host"] = "bridge"
    shm_size: str = "32g"


class Workload(Section):
    dataset: str = "builtin"
    num_prompts: int | None = None
    max_tokens: int = 256
    temperature: float = 0
    endpoint: Literal["chat", "completions"] = "chat"
    thinking: bool = False
    seed: int = 0
    warmup: int | None = None  # requests before a cell's first pass; default: the concurrency, at least 2
    request_timeout: float = 600  # seconds of silence after which a request fails
    extra_body: dict[str, Any] = {}


class Matrix(Section):
    name: str
    model: str
    runtime: Literal["docker", "process"] = "docker"
    gpus: int | list[str] | None = None
    gpu_request: Literal["auto", "nvidia", "cdi"] = "auto"
    startup_timeout: float = 1800
    engines: dict[str, Engine]
    spec_methods: list[Method] = Field(default_factory=lambda: [Method(method=NONE)])
    spec_tokens: list[int] = []
    concurrency: list[int] = []
    baseline: str | None = None
    workload: Workload = Workload()
    repeats: int = 3
    launches: int = 1

    def named_workloads(self) -> dict[str, Workload]:
        return {DEFAULT_WORKLOAD: self.workload}

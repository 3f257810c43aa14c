"""What `vllm bench serve` and the older benchmark_serving.py print."""

from orchestrator.importers.measurement import Measurement
from orchestrator.importers.parsing.document import Document
from orchestrator.importers.serving.console import read_blocks
from orchestrator.importers.serving.fields import VLLM

TITLE = "vllm bench serve console text"


def read(document: Document) -> list[Measurement]:
    return read_blocks(document, VLLM)

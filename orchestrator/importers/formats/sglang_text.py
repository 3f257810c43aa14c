"""What SGLang's serving benchmark prints."""

from orchestrator.importers.document import Document
from orchestrator.importers.measurement import Measurement
from orchestrator.importers.serving import SGLANG
from orchestrator.importers.serving_console import read_blocks

TITLE = "SGLang benchmark console text"


def read(document: Document) -> list[Measurement]:
    return read_blocks(document, SGLANG)

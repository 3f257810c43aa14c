"""What SGLang's serving benchmark prints."""

from orchestrator.importers.measurement import Measurement
from orchestrator.importers.parsing.document import Document
from orchestrator.importers.serving.console import read_blocks
from orchestrator.importers.serving.fields import SGLANG

TITLE = "SGLang benchmark console text"


def read(document: Document) -> list[Measurement]:
    return read_blocks(document, SGLANG)

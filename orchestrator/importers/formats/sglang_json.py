"""The JSONL file to which SGLang's serving benchmark appends each run."""

from typing import Any

from orchestrator.importers.measurement import Measurement
from orchestrator.importers.parsing.document import Document
from orchestrator.importers.serving import fields as serving
from orchestrator.importers.serving.records import read_records
from orchestrator.model.service import UNKNOWN

TITLE = "SGLang benchmark JSONL"
_METHODS = {
    "DSPARK": "dspark",
    "NEXTN": "mtp",
    "EAGLE": "eagle",
    "EAGLE3": "eagle3",
    "DFLASH": "dflash",
    "STANDALONE": "draft_model",
    "NGRAM": "ngram",
}


def read(document: Document) -> list[Measurement]:
    found = read_records(document, serving.SGLANG)
    for one, record in found:
        server = _server_arguments(record.get("server_info"))
        one.model = one.model or serving.text(server, "model_path")
        if "speculative_algorithm" in server:
            _add_speculation(one, server)
    return [one for one, _ in found]


def _server_arguments(info: Any) -> serving.Fields:
    # With prefill and decode on separate servers, the decode side speculates.
    if isinstance(info, dict) and isinstance(info.get("decode"), list) and info["decode"]:
        info = info["decode"][0]
    return info if isinstance(info, dict) else {}


def _add_speculation(one: Measurement, server: serving.Fields) -> None:
    algorithm = str(server["speculative_algorithm"]).upper()
    if algorithm == "NONE":
        one.spec_method = None
        return
    one.spec_method = _METHODS.get(algorithm, UNKNOWN)
    draft = serving.text(server, "speculative_draft_model_path")
    if draft and draft != server.get("model_path"):
        one.draft_model = draft
    elif algorithm == "EAGLE":  # on the model's own head
        one.spec_method = "mtp"
    # SGLang's count includes the bonus token; ours does not.
    with_bonus = serving.count(server, "speculative_num_draft_tokens") or 1
    block = serving.count(server, "speculative_dspark_block_size") if algorithm == "DSPARK" else None
    one.spec_tokens = block or with_bonus - 1 or None

"""Results in the layouts of vLLM's and SGLang's serving benchmarks, model-written from their sources."""

from pathlib import Path

from hypothesis import strategies as st

from orchestrator.importers.parsing.document import Document

FILES = Path(__file__).parents[1] / "importers/files"
figures = st.integers(1, 10**8).map(lambda hundredths: hundredths / 100)
savings = st.tuples(
    st.sampled_from(["", "    ", "> ", "pod-1 | ", "2026-01-02T03:04:05Z ", "[12:00:01] INFO ", "\x1b[32m"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([str, str.upper, str.lower]),
)


def document(text):
    return Document("result", text.encode())


def saved(text, saving):
    prefix, end, encoding, case = saving
    lines = ["My results", "```", *(prefix + case(line) for line in text.splitlines()), "```"]
    return Document("result", end.join(lines).encode(encoding))


def block(rows):
    lines = [f"{label + ':':<40} {value:<10}" for label, value in rows.items()]
    return "\n".join([" Serving Benchmark Result ".center(50, "="), *lines, "=" * 50, ""])

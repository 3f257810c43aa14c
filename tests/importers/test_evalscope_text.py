from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.importers.formats import evalscope_text
from orchestrator.importers.parsing.document import Document, open_document

LOG = (Path(__file__).parent / "files/evalscope/sweep_console.txt").read_text(encoding="utf-8")
REPORT = LOG[LOG.index("╭") :]
OLD = """Benchmarking summary:
+------------------------------------+-------+
| Key                                | Value |
+====================================+=======+
| Time taken for tests (senconds)    | 10.5  |
| Number of concurrency              | 4     |
| Average QPS                        | 2.0   |
| Average latency (s)                | {latency} |
| Average time per output token (s)  | 0.005 |
+------------------------------------+-------+
Percentile results:
+------------+----------+----------+
| Percentile | TTFT (s) | TPOT (s) |
+------------+----------+----------+
|    50%     | {ttft}   | 0.02     |
|    99%     | 0.9      | 0.03     |
+------------+----------+----------+
"""
NARROW = """┏━━━━━━┳━━━━━━┳━━━━━━┳━━━━━━━━┳━━━━━━━━┳━━━━━━━━┳━━━━━━━┓
┃      ┃      ┃  Avg ┃   Gen. ┃    Avg ┃    P99 ┃ Succe…┃
┃Conc. ┃  RPS ┃ Lat… ┃ toks/s ┃  TTFT… ┃ TTFT(s) ┃  Rate┃
┡━━━━━━╇━━━━━━╇━━━━━━╇━━━━━━━━╇━━━━━━━━╇━━━━━━━━╇━━━━━━━┩
│    1 │ 0.50 │  2.0 │ 100.25 │  0.050 │  0.070 │ 100.0%│
│    8 │ 3.00 │  2.5 │  1069… │  0.060 │  0.090 │  90.0%│
│   16 │ 4.00 │ 800.00 │  0.060 │  0.090 │ 100.0%│
└──────┴──────┴──────┴────────┴────────┴────────┴───────┘
"""


def read(text, encoding="utf-8"):
    return evalscope_text.read(Document("log.txt", text.encode(encoding)))


def figures(text, encoding="utf-8"):
    return [(one.concurrency, one.reported.figures) for one in read(text, encoding)]


@pytest.mark.parametrize("text", [LOG, REPORT, LOG[: LOG.index("╭")]], ids=["both", "report", "tables"])
def test_each_run_of_a_real_sweep_comes_out_once(text):
    first, second = read(text)
    assert (first.concurrency, second.concurrency, second.request_rate) == (1, 2, None)
    expected = {"output_throughput": 665.38, "mean_e2e_ms": 191, "p99_ttft_ms": 14.88, "success_count": 8}
    assert expected.items() <= second.reported.figures.items()
    assert second.reported.figures["acceptance_length"] == 2.49
    assert "acceptance_rate" not in second.reported.figures
    assert (second.model, second.reported.settings.dataset, second.reported.damaged) == (
        "simulated",
        "openqa",
        [],
    )


def test_two_sweeps_in_one_log_are_four_runs():
    assert [one.concurrency for one in read(LOG + "\n" + LOG)] == [1, 2, 1, 2]


def test_running_figures_are_not_results():
    assert read(LOG[: LOG.index("Benchmarking summary")]) == []


def test_a_damaged_value_stays_empty_and_is_named_with_its_line():
    line = next(n for n, text in enumerate(LOG.split("\n"), 1) if "│" in text and "665.38" in text)
    _, second = read(LOG.replace("665.38 │", "66S.38 │", 1))
    assert "output_throughput" not in second.reported.figures
    assert second.reported.damaged[0].startswith(f"line {line}: ")


def test_the_early_time_per_token_is_not_taken_for_tpot():
    [(_, found)] = figures(OLD.format(latency=1.5, ttft=0.1))
    assert not [key for key in found if "tpot" in key]


def test_a_narrow_report_gives_only_what_is_certain():
    first, second = read(NARROW)
    assert first.reported.figures == {
        "request_throughput": 0.5,
        "mean_e2e_ms": 2000,
        "output_throughput": 100.25,
        "p99_ttft_ms": 70,
    }
    assert "output_throughput" not in second.reported.figures
    notes = " ".join(first.reported.damaged + second.reported.damaged)
    assert all(part in notes for part in ("Avg TTFT…", "1069…", "90.0%", "line 7"))


PREFIXES = st.sampled_from(["", "    ", "> ", "pod | ", "2026-01-02 03:04:05 INFO ", "\x1b[32m"])


@given(st.integers(1, 10**6), st.integers(1, 10**4), PREFIXES, st.sampled_from(["utf-8-sig", "utf-16"]))
def test_seconds_come_back_as_milliseconds_however_the_log_was_saved(latency, ttft, prefix, encoding):
    lines = OLD.format(latency=latency / 1000, ttft=ttft / 1000).split("\n")
    [(concurrency, found)] = figures("\r\n".join(prefix + line for line in lines), encoding)
    assert (concurrency, found["mean_e2e_ms"], found["p50_ttft_ms"]) == pytest.approx((4, latency, ttft))


@given(PREFIXES, st.sampled_from([LOG, REPORT]), st.sampled_from([str, str.upper, str.lower]))
def test_prefixes_and_letter_case_change_nothing(prefix, text, case):
    assert figures("\n\n".join(prefix + case(line) for line in text.split("\n"))) == figures(text)


@given(st.integers(0, len(LOG)), st.integers(0, 300), st.text("|│┃…%-1. \n(*", max_size=20), st.binary())
def test_garbage_never_raises(at, length, noise, raw):
    read(LOG[:at] + noise + LOG[at + length :])
    assert evalscope_text.read(Document("x", raw)) == []


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("user/002_*", {"mean_ttft_ms": 46.7, "tokens_per_step": 1.002, "acceptance_length": 1.002}),
        ("results/evalscope_text/docs_2024*", {"mean_ttft_ms": 26, "p99_e2e_ms": 989.7}),
        ("results/evalscope_text/docs_2026*", {"mean_ttft_ms": 717.63, "p99_e2e_ms": 20840}),
    ],
)
def test_other_peoples_logs_give_their_own_figures(samples, pattern, expected):
    [one] = evalscope_text.read(open_document(next(samples.glob(pattern))))
    assert expected.items() <= one.reported.figures.items()
    assert one.reported.acceptance_estimated == ("tokens_per_step" in expected)
    assert "acceptance_rate" not in one.reported.figures

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.model import secrets
from orchestrator.runtimes.logs import CUT, MAX_LINE, clean_lines

SECRET = "swordfish-0123456789"


def cleaned(data, size):
    return "".join(clean_lines(data[at : at + size] for at in range(0, len(data), size)))


@given(st.lists(st.sampled_from(["a", "é", "\r", "\n", "\r\n", SECRET])), st.integers(1, 30))
def test_lines_and_secrets_are_found_wherever_the_chunks_break(parts, size):
    secrets.remember(SECRET)
    text = "".join(parts)
    assert cleaned(text.encode(), size) == "".join(
        f"{line}\n" for line in text.replace(SECRET, "***").splitlines()
    )


def test_an_endless_line_is_cut_without_showing_part_of_a_secret():
    secrets.remember(SECRET)
    first, second = cleaned(f"{'x' * (MAX_LINE - 9)}{SECRET}{'y' * 10**6}\nnext".encode(), 5000).splitlines()
    assert set(first.removesuffix(CUT)) == {"x"}
    assert second == "next"

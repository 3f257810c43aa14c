from hypothesis import given
from hypothesis import strategies as st

from orchestrator.engines.flags import Flags, as_flags


def test_a_flag_replaces_its_default_however_it_is_spelled():
    defaults = ["--max-len", "1", "--parallel", "4", "--cache", "--seed", "-1"]
    given = Flags(["--max_len=2", "-np", "8", "--no-cache"], {"-np": "--parallel"})
    assert given.over(defaults).args == ["--seed", "-1", "--max_len=2", "-np", "8", "--no-cache"]


def test_options_become_flags():
    assert as_flags({"a_b": 1, "c": True, "d": False, "e": {"f": 2}}) == [
        "--a-b",
        "1",
        "--c",
        "--e",
        '{"f": 2}',
    ]


@given(st.lists(st.text(max_size=6)))
def test_a_users_arguments_come_through_untouched(args):
    merged = Flags(args, {}).over(["--ours", "1"]).args
    assert merged[len(merged) - len(args) :] == args

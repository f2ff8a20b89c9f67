"""relite.h only grows: abi.txt records it."""

import pytest

from test.dist import abi

HEADER = abi.HEADER.read_text()


@pytest.fixture(scope="module")
def facts():
    return abi.describe(HEADER)


def test_the_header_has_lost_or_changed_nothing(facts):
    lost = "\n".join(sorted(abi.recorded() - facts))
    assert not lost, f"This breaks programs that are already built. No longer true:\n{lost}"


def test_every_addition_is_recorded(facts):
    added = "\n".join(sorted(facts - abi.recorded()))
    assert not added, f"Run `./dev python test/dist/abi.py` to record:\n{added}"


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("relite_last_error(void)", "relite_last_message(void)", "function relite_last_error"),
        ("(size_t bytes)", "(uint32_t bytes)", "function relite_set_memory_limit"),
        ("RELITE_CANCELLED = 7", "RELITE_CANCELLED = 70", "value RELITE_CANCELLED"),
        ("int32_t relite_status;", "int64_t relite_status;", "typedef relite_status"),
        ("relite_cancel_fn)(void* user)", "relite_cancel_fn)(void)", "typedef relite_cancel_fn"),
        ("#include <dl", "#define lanes lanes[2]\n#include <dl", "value sizeof(DLTensor)"),
        ("#define RELITE_VERSION_PATCH", "#define RELITE_PATCH", "macro RELITE_VERSION_PATCH"),
    ],
)
def test_a_change_is_noticed(facts, old, new, lost):
    assert old in HEADER
    missing = facts - abi.describe(HEADER.replace(old, new))
    assert lost in {fact.partition(":")[0] for fact in missing}


def test_the_name_of_a_parameter_is_free(facts):
    assert abi.describe(HEADER.replace("size_t bytes", "size_t size")) == facts

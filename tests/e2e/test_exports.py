"""A library's calls of its own exported functions go where the GOT says, and count there."""
import pytest

BINDINGS = ["-O2 -Wl,-z,lazy", "-O2 -Wl,-z,now", "-O2 -fno-plt", "-O0"]


@pytest.fixture
def link(build):
    def program(flags, host_flags=""):
        library = build("exports.cpp", flags=f"{flags} -shared -fPIC", name="libexports.so")
        return build("exports.cpp", flags=f"-O2 -fno-inline -DHOST {host_flags}", libs=[library])
    return program


@pytest.mark.parametrize("flags", BINDINGS)
@pytest.mark.parametrize("host_flags, counts", [("", (30, 20)), ("-DOVERRIDE -O0", (0, 0))])
def test_calls_count_whether_or_not_they_are_overridden(link, record, flags, host_flags, counts):
    profile = record(link(flags, host_flags), "run")
    assert profile.chains() == {
        "main": 1, "main>run": 1, "main>run>twice": 10, "main>run>checked": 10,
        "main>run>nested": 10, "main>run>nested>twice": 10, "main>run>passed_on": 10,
        "main>run>passed_on>nested": 10, "main>run>passed_on>nested>twice": 10}
    assert profile.hits("own_twice", "own_nested") == counts
    assert profile.hits("caught") == 1


def test_a_call_follows_an_entry_that_changes_meanwhile(link, record):
    profile = record(link("-O2 -fno-plt -Wl,-z,norelro"), "rebind")
    assert (profile.calls("twice"), profile.calls("replacement")) == (3 * 10, 3 * 18)


@pytest.mark.parametrize("flags", BINDINGS)
@pytest.mark.parametrize("host_flags", ["", "-DOVERRIDE"])
def test_a_callback_with_such_calls_is_called_back_again(link, record, flags, host_flags):
    assert record(link(flags, host_flags), "sort").chains("compare") == {"main>sort>compare": 3}

"""Shared libraries count from their constructors on, and after they are closed."""
import pytest


@pytest.fixture
def plugin(build):
    return build("plugin.c", flags="-O2 -shared -fPIC", name="libplugin.so")


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"])
class TestLinked:
    @pytest.fixture
    def profile(self, build, record, plugin, binding):
        return record(build("host.c", flags=f"-O2 {binding}", libs=["-Wl,--no-as-needed", plugin]))

    def test_contexts_cross_into_the_library_and_back(self, profile):
        assert profile.chains("callback") == {"main>plugin_run>callback": 3}

    def test_its_constructor_and_destructor_count(self, profile):
        assert (profile.calls("plugin_start"), profile.calls("plugin_stop")) == (1, 1)


class TestOpened:
    @pytest.fixture
    def host(self, build):
        return build("host.c", flags="-O2")

    def test_a_plugin_that_is_opened_and_closed_twice_counts_twice(self, host, plugin, record):
        profile = record(host, plugin, plugin)
        assert profile.chains() == {
            "main": 1, "main>use": 2, "main>use>plugin_start": 2, "main>use>plugin_stop": 2,
            "main>use>plugin_run": 2, "main>use>plugin_run>callback": 2}
        assert profile.hits("plugin") == 2

    @pytest.mark.parametrize("options", [[], ["--once"]], ids=["all", "once"])
    def test_a_plugin_that_comes_back_finds_its_copy(self, host, plugin, record_auto, options):
        """Mapping and unmapping it each time would take 200 injected calls."""
        profile = record_auto(host, *[plugin] * 100, options=options, deterministic=False,
                              env={"COVTRACE_DEBUG_TASKS": "1"})
        assert profile.calls("plugin_run") == (1 if options else 100)
        assert 0 < profile.result.stderr.count("runs injected system call") < 100

    @pytest.mark.parametrize("end", ["close", "keep"])
    def test_a_child_lacks_what_was_opened_during_its_fork(self, build, plugin, record, end):
        profile = record(build("held_fork.c", flags="-O2"), plugin, end, deterministic=False)
        if profile.result.stdout == "unsupported\n":
            pytest.skip("userfaultfd reports no forks to this user")
        assert (profile.result.stdout, profile.calls("plugin_run")) == ("0\n", 2)
        assert not profile.result.warnings

    def test_a_plugin_at_the_address_of_a_closed_one_is_kept_apart(self, build, host, plugin,
                                                                   record):
        other = build("plugin.c", flags="-O0 -shared -fPIC", name="libother.so")
        procs = record(host, plugin, other, plugin).procs
        assert {proc["object"]: proc["calls"] for proc in procs if proc["name"] == "plugin_run"} \
            == {str(plugin): 2, str(other): 1}

    def test_a_plugin_that_only_another_library_needs_counts(self, build, host, plugin, record):
        outer = build(build.source("outer.c", "int value;"), plugin, name="libouter.so",
                      flags="-g0 -shared -fPIC -Wl,--no-as-needed")
        assert record(host, outer, outer).calls("plugin_start") == 2

    def test_a_plugin_is_promoted(self, host, plugin, record_auto):
        assert record_auto(host, plugin, options=["--verbose"]).promoted["libplugin.so"] == (3, 3)

    def test_system_libraries_are_left_out(self, host, plugin, record):
        assert {proc["object"] for proc in record(host, plugin).procs} == {str(host), str(plugin)}

    def test_a_library_without_lines_counts_only_if_object_names_it(self, build, host, record):
        bare = build("plugin.c", flags="-O2 -g0 -shared -fPIC", name="libbare.so")
        assert "plugin_run" not in record(host, bare).names
        assert record(host, bare, options=["--object", "*/libbare.so"]).calls("plugin_run") == 1


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now"])
def test_a_plugin_may_be_closed_straight_after_its_tail_call(build, record, binding):
    """The host is not traced, so nothing has closed that call when the next plug-in is entered."""
    plugin = build.source("finish.c", "#include <stdlib.h>\nvoid finish(void *p) { free(p); }")
    plugins = [build(plugin, flags=f"-O2 -shared -fPIC {binding} -Wl,--build-id=0x0{n}",
                     name=f"lib{n}.so") for n in range(3)]
    host = build.source("closer.c", """#include <dlfcn.h>
        int main(int argc, char **argv) {
            void *plugins[4];
            for (int i = 1; i < argc; i++)
                plugins[i] = dlopen(argv[i], RTLD_LAZY);
            for (int i = 1; i < argc; i++) {
                ((void (*)(void *))dlsym(plugins[i], "finish"))(0);
                dlclose(plugins[i]);
            }
        }""")
    assert record("env", build(host, flags="-O2 -g0"), *plugins).chains() == {"finish": 3}


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"])
def test_a_tail_call_into_another_library_has_its_caller_from_the_first(build, record, binding):
    inner = build(build.source("inner.c", "int inner(int n) { return n - 1; }"),
                  flags="-O2 -shared -fPIC", name="libinner.so")
    outer = build(build.source("outer.c", "int inner(int); int outer(int n) { return inner(n); }"),
                  flags=f"-O2 -shared -fPIC {binding}", libs=[inner], name="libouter.so")
    source = build.source("user.c", "int outer(int); int main(void) { return !!outer(outer(2)); }")
    assert record(build(source, flags="-O2", libs=[outer])).chains() == {
        "main": 1, "main>outer": 2, "main>outer>inner": 2}

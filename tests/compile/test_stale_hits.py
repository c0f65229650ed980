"""Changes that no file of a compile shows. After each, the cache gives what the compiler does."""

import pytest

from tests.compile.workbench import ClangWorkbench

COMPILE = "$COMPILER -Ifirst -Iinclude -c a.cpp -o a.o"
VALUE = {"include/value.h": "int value = 1;\n"}
OTHER = "int value = 2;\n"
IF = "#if {}\nint present;\n#endif\n"


def assembly(text):
    return {"a.cpp": f"__asm__ ({text});\n", "data": "nop\n"}, "echo ret > data"


def shadowed(name):
    files = {"a.cpp": f'#include "{name}"\n', f"include/{name}": VALUE["include/value.h"], "other": OTHER}
    return files, f"install -D other first/{name}"


def asked(macros, question):
    return {"a.cpp": macros + IF.format(question)}, "mkdir -p ../far && touch ../far/asked.h"


CASES = {
    "incbin": assembly(r'".incbin \"data\""'),
    "incbin_with_a_tab": assembly(r'".incbin\t\"data\""'),
    "incbin_in_pieces": assembly('".INC"\n' + "\n" * 20 + r'"bin" " \"data\""'),
    "include_in_a_raw_string": assembly('R"(\n.include "data"\n)"'),
    "in_a_folder_named_like_a_depfile": shadowed("gen.d/value.h"),
    "in_a_folder_named_like_a_temporary_file": shadowed("build.tmp/value.h"),
    "named_like_a_depfile": shadowed("value.d"),
    "behind_a_dangling_link": ({"a.cpp": '#include "value.h"\n', **VALUE}, f"echo '{OTHER}' > ../target.h"),
    "asked_about_by_its_path": asked("", '__has_include("../far/asked.h")'),
    "asked_about_by_a_macro": asked('#define NAME "../far/asked.h"\n', "__has_include(NAME)"),
    "asked_about_by_a_computed_name": asked("#define TEXT(x) #x\n", "__has_include(TEXT(../far/asked.h))"),
    "asked_about_through_macros": asked(
        "#define HAS(x) \\\n __has_include(x)\n#define ALSO(y) HAS(y)\n", 'ALSO(/* here */ "../far/asked.h")'
    ),
}
FOR_CLANG = {
    "embed": ({"a.cpp": 'char data[] = {\n# embed "data"\n};\n', "data": "one"}, "echo two > data"),
    "has_embed": asked("", '__has_embed("../far/asked.h")'),
}


@pytest.mark.parametrize(
    ("compiler", "case"), [*(("g++", case) for case in CASES), *(("clang++", case) for case in CASES | FOR_CLANG)]
)
def test_the_object_follows_the_change(tmp_path, compiler, case):
    files, change = (CASES | FOR_CLANG)[case]
    bench = ClangWorkbench(tmp_path)
    bench.write({**files, "first/unused.h": ""})
    (bench.source / "first/value.h").symlink_to("../../target.h")
    env = {"COMPILER": compiler}
    bench.run(f"{COMPILE} && mv a.o before && {change} && {COMPILE}", env=env)
    assert bench.read("a.o") != bench.read("before")
    assert bench.agrees_with_the_compiler(COMPILE, env)


@pytest.mark.parametrize(("source", "flags"), [('#include "a.h"\n', ""), ("", "-include include/a.h")])
def test_a_header_that_gcc_has_precompiled_is_never_stale(bench, source, flags):
    bench.write({"a.cpp": f"{source}int value = VALUE;\n"})
    command = f"c++ -Iinclude {flags} -c a.cpp"
    objects = []
    for value in (None, 2, 3):
        bench.write({"other.h": f"#define VALUE {value}\n"})
        log = bench.run(f"c++ other.h -o include/a.h.gch && {command}" if value else command).log
        objects.append(bench.read("a.o"))
    assert len(set(objects)) == 3
    assert "not cached: a.cpp: GCC may read the precompiled header include/a.h.gch" in log


def test_words_that_only_look_like_those_directives_do_no_harm(bench):
    code = "struct S { void include(const char *); };\nvoid plasm(const char *);\n// see #embed\n"
    bench.write({"a.cpp": f'{code}void f(S s) {{ s.include("a"); plasm(".incbin"); asm volatile("nop"); }}\n'})
    assert bench.run("c++ -c a.cpp && c++ -c a.cpp").passes == ["host"]

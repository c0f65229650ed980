"""The port changes names, and nothing else of a file."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.port.reviewing import Reviewed
from tests.port.texts import kept_in, sources


@settings(derandomize=True, max_examples=150, deadline=None)
@given(sources())
def test_no_literal_comment_or_line_number_changes(source):
    text, pieces = source
    ported = Reviewed(text).text.encode("latin-1")
    assert kept_in(ported, pieces)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.binary(max_size=200) | st.text("/*\"'\\R(){}<>#\n\r if_d;,", max_size=60).map(str.encode))
def test_bytes_that_no_rule_touches_stay(text):
    assert Reviewed(text).text.encode("latin-1") == text.removeprefix(b"\xef\xbb\xbf")


@pytest.mark.parametrize(
    "before",
    [
        b'const char* s = R"--( src/*.cu )--";',
        b'auto s = u8R"x(")x";',
        b"int n = 1'000; char c = '\"';",
        b'f("\\\\"); // */ "',
        b"#if 1 /* two\n lines */ && 2\n#endif",
        b"#error don't",
        b'f("\xd6\xd0\xce\xc4", "caf\xe9");',
        b"// continued \\\n warpSize",
    ],
)
def test_the_code_after_it_is_still_read(before):
    assert (
        Reviewed(before + b"\r\nint n = warpSize;").text.encode("latin-1")
        == before + b"\r\nint n = cuda_port_warpSize;"
    )


def test_a_name_that_a_backslash_divides_is_one_name():
    assert Reviewed("n = warp\\\nSize;\nm;").text == "n = cuda_port_warpSize\\\n;\nm;"


def test_a_byte_order_mark_hides_no_directive():
    assert Reviewed(b"\xef\xbb\xbf#include <mma.h>").refused == [("tensor-cores", "a.cu:1")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_as_the_compiler_counts_them(end):
    assert Reviewed(re.sub("\n", end, "// a\n/*\n*/\n#include <mma.h>\n")).refused == [("tensor-cores", "a.cu:4")]


@pytest.mark.parametrize(
    "text",
    [
        "#define A A\n#if A\n#endif",
        "#define A B B\n#define B A A\n#if A\n#endif",
        "#if " + "(" * 5000 + "1" + ")" * 5000 + "\n#endif",
        "#if 1 / 0\n#elif\n#else\n#else\n#endif\n#endif\n#define\n#include\n#",
        "#if 0\n" + "#elif 0\n" * 3000 + "#endif",
        "__global__ void k() {\n#if __CUDA_ARCH__ > 900\n",
        "__shfl_sync; if; AT_DISPATCH_X; tex2D; cudaFuncGetAttributes(); asm; cub",
        '#include "a.cu"\n#include "' + "x" * 5000 + '"\n#include "\0"',
    ],
    ids=range(8),
)
def test_code_that_is_no_cpp_is_left_to_the_compiler(text):
    assert Reviewed(text).refused == []

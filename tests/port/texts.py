"""Random sources that are full of names which the port changes, in and out of literals and comments."""

import re

from hypothesis import strategies as st

NAMES = [
    *(b"nv_bfloat16", b"lerp(", b"warpSize", b"__CUDA_ARCH__", b"CUDA_VERSION", b"cudaMalloc", b"float3", b"cub::Sum"),
    *(
        b"__shfl_sync(0xffffffff, ",
        b"AT_CHECK(",
        b"<< <",
        b">> >(",
        b"#include <cuda_runtime.h>",
        b"std::max(",
        b"asm(",
    ),
]
NOISE = [b" ", b"\t", b"'", b"/*", b"//", b"\xd6\xd0", b"\xe9", b"\xe2\x80\xa8", b"\x01", b"\x85", b"{", b"#if"]
CODE = [
    *(
        b"int n = warpSize;",
        b"float3 v = make_float3(1, 2, 3);",
        b"k<< <1,\n2>> >(x);",
        b"cudaMalloc(&p, CUDA_VERSION);",
    ),
    *(b"extern THCState\n*state;", b"AT_CHECK(x);", b"cudaFuncSetAttribute(\nk, a, 1);", b"tex2D<float4>(t, 0, 0);"),
    *(b"\n#define QUAD(T) \\\n T##4\nQUAD(float) q;", b"\n#ifdef USE_ROCM\n#define WARP_SIZE 64\n#endif\n"),
    b"__global__ void k(int* p) {\n#if __CUDA_ARCH__ >= 900\n*p = 1;\n#endif\n}",
    b"\n#include <cub/cub.cuh>\n",
]
END = st.sampled_from([b"\n", b"\r\n"])
words = st.lists(st.sampled_from(NAMES + NOISE), max_size=5).map(b"".join)
lines = st.tuples(words, END, words).map(b"".join)
kept = st.one_of(
    words.map(lambda text: b'"%b"' % text),
    words.map(lambda text: b'L"%b\\"\\\\"' % text),
    lines.map(lambda text: b'R"--(%b")--"' % text),
    lines.map(lambda text: b"/* %b */" % text.replace(b"*/", b"")),
    st.tuples(words, END).map(lambda parts: b"// %b.%b" % parts),
    st.sampled_from([b"'\"'", b"'\\''"]),
)


@st.composite
def sources(draw):
    """A text, and each literal and comment in it with its line."""
    text, pieces = b"", []
    for _ in range(draw(st.integers(1, 8))):
        text += draw(st.sampled_from(CODE)).replace(b"\n", draw(END)) + b" "
        piece = draw(kept)
        pieces.append((text.count(b"\n"), piece))
        text += piece + b" "
    return text + b"/*end*/", [*pieces, (text.count(b"\n"), b"/*end*/")]


def kept_in(text, pieces):
    """Whether each piece starts on its line, byte for byte."""
    starts = [0, *(match.end() for match in re.finditer(b"\n", text)), len(text)]
    return all(starts[line] <= text.find(piece, starts[line]) < starts[line + 1] for line, piece in pieces)

"""Which packages see an NVIDIA GPU, which keep their ROCm path, and where widths are mixed."""

import pytest

from tests.port.reviewing import Reviewed

SUM = "for (int d = 16; d; d /= 2) v += __shfl_down_sync(0xffffffff, v, d);"
WIDTH_BY_PLATFORM = "#ifdef USE_ROCM\n#define WARP_SIZE 64\n#else\n#define WARP_SIZE 32\n#endif\n"
SUMS = f"__device__ void sum(int& v) {{ {SUM} }}\n#define WARP_SUM(v) sum(v)\n"
BRANCHES = "__global__ void k() {{\nif ({}) {{ {} }} else {{ {} }}\n}}"


@pytest.mark.parametrize(
    "beside",
    [
        "#ifndef USE_ROCM\n#include <cuda_bf16.h>\n#endif",
        "#ifdef USE_ROCM\n#include <hip/hip_version.h>\nint version = HIP_VERSION;\n#endif",
        "#ifdef USE_ROCM\nint top(long x) { return 63 - __clzll(x); }\n#endif",
        WIDTH_BY_PLATFORM.replace("USE_ROCM", "__HIP_PLATFORM_HCC__"),
        WIDTH_BY_PLATFORM.replace("USE_ROCM", "MY_HIP"),
        "// USE_ROCM: #define WARP_SIZE 64",
        "#if ON_CHIP_MEMORY\nwarpSize;\n#endif",
        "#ifndef MY_HIP_UTILS_H\nwarpSize;\n#endif",
        "#if defined(__CUDACC__) || defined(__HIPCC__)\nwarpSize;\n#endif",
        "const uint64_t EMPTY = 0xffffffffffffffff; int WARP_TILE = 64, warp = i / 64;",
        "__device__ int __lane_id() { return threadIdx.x % 32; }",
        "lane = threadIdx.x % C10_WARP_SIZE; cub::WarpReduce<float> reduce; __shfl_down(v, 16);",
    ],
)
def test_what_is_no_support_for_rocm_leaves_warps_of_32(beside):
    reviewed = Reviewed(f"{beside}\n{SUM}")
    assert (reviewed.gpu, reviewed.refused) == (800, [])
    assert "cuda_port_shfl_down_sync" in reviewed.text


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (WIDTH_BY_PLATFORM, []),
        (WIDTH_BY_PLATFORM.replace("USE_ROCM", "MY_HIP"), ["-DMY_HIP"]),
        (WIDTH_BY_PLATFORM.replace("USE_ROCM", "__HIP_PLATFORM_HCC__"), ["-D__HIP_PLATFORM_HCC__"]),
        ("#ifdef __HIPCC__\n#define ON_AMD\n#endif\n#ifdef ON_AMD\nconstexpr int kLanes = 64;\n#endif", []),
        ("#if defined(__HIP_PLATFORM_AMD__)\n__shfl_xor(v, 1);\n#else\n__shfl_xor_sync(0xffffffff, v, 1);\n#endif", []),
        ("#ifdef USE_ROCM\nbool is_mi300 = properties.major == 9;\n#endif", []),
        ("#ifdef __gfx90a__\n#endif", []),
        ("constexpr int kWarpSize = kIsRocm ? 64 : 32;", []),
        ("#include <hip/hip_runtime.h>", []),
        ("", ["-DWARP_SIZE=64"]),
    ],
)
def test_a_package_that_supports_rocm_keeps_hips_meaning(text, flags):
    text += "\nlane = threadIdx.x % warpSize + C10_WARP_SIZE; float3 v;\n#ifdef __CUDA_ARCH__\n#endif"
    reviewed = Reviewed(text, *flags)
    assert (reviewed.gpu, reviewed.text, reviewed.refused) == (None, text, [])


def test_all_the_files_of_a_package_see_the_same_gpu():
    launcher = {"launch.cpp": "threads = properties.warpSize;"}
    assert Reviewed({**launcher, "a.cu": SUM}).texts["launch.cpp"] == "threads = properties.cuda_port_warpSize;"
    assert Reviewed({**launcher, "a.cu": WIDTH_BY_PLATFORM}).texts == {**launcher, "a.cu": WIDTH_BY_PLATFORM}


@pytest.mark.parametrize(
    ("text", "id"),
    [
        (f"\n{SUM}\n{WIDTH_BY_PLATFORM}", "warp-mixed"),
        (f"#define FULL 0xffffffffULL\n__ballot_sync(FULL, p);\n{WIDTH_BY_PLATFORM}", "warp-mixed"),
        (f"\nlane_id(threadIdx.x & 0x1f);\n{WIDTH_BY_PLATFORM}", "warp-mixed"),
        ("\ncub::LoadDirectWarpStriped(t, in, items);", "warp-layout"),
    ],
)
def test_two_widths_fail_the_build_where_they_differ(text, id):
    assert Reviewed(text).refused == [(id, "a.cu:2")]
    assert Reviewed(text, gpus=["gfx1100"]).refused == []


def test_lanes_of_32_in_the_branch_for_nvidia_are_no_finding():
    text = f"{WIDTH_BY_PLATFORM}#ifndef USE_ROCM\nlane = threadIdx.x % 32; {SUM}\n#endif"
    assert [finding for finding in Reviewed(text).findings if not finding.handled] == []


def test_a_library_with_64_lanes_beside_the_packages_32_fails_the_build():
    files = {
        "a.cu": f'#include "third_party/lib/w.h"\n{SUM}',
        "third_party/lib/w.h": WIDTH_BY_PLATFORM + "int n = WARP_SIZE;",
    }
    assert Reviewed(files).refused == [("warp-mixed", "third_party/lib/w.h:2")]


@pytest.mark.parametrize(
    ("first", "second", "split"),
    [
        ("__shfl_sync(0xffffffff, v, 0);", "__shfl_sync(FULL_MASK, w, 1);", "within_warp"),
        ("__syncwarp(); read();", "write(); __syncwarp(); more();", "within_warp"),
        ("__syncthreads();", "__syncthreads();", "within_wavefront"),
        ("sum(v);", "WARP_SUM(w);", "within_warp"),
        ("__shfl_sync(mask, v, 0);", "__shfl_sync(mask, v, 0);", None),
        ("__shfl_sync(0xffffffff, v, 0);", "v = 0;", None),
        ("a(); __syncwarp();", "b(); __syncwarp();", None),
    ],
)
def test_branches_that_wait_for_each_other_are_checked_at_run_time(first, second, split):
    condition = f"CUDA_PORT_UNANIMOUS({split}, x < y)" if split else "x < y"
    assert f"if ({condition}) {{" in Reviewed(SUMS + BRANCHES.format("x < y", first, second)).text


@pytest.mark.parametrize(
    ("body", "condition"),
    [
        ("if (t >= n) { __syncthreads(); return; } work(); __syncthreads();", "(within_wavefront, t >= n)"),
        ("if (a) v = odd(x[t]) == 1 ? sum(v) : 2 * sum(w);", "(within_warp, odd(x[t]) == 1)"),
        ("if (a) odd ? sum(v) : sum(w);", "(within_warp, odd)"),
    ],
)
def test_so_are_an_early_return_and_a_choice(body, condition):
    assert Reviewed(f"{SUMS}__global__ void k() {{ {body} }}").text.count(f"CUDA_PORT_UNANIMOUS{condition}") == 1

"""It declares a module with kernels, and compiles it without setuptools."""

import subprocess

from setuptools import setup
from setuptools.command.build_ext import build_ext
from torch.utils.cpp_extension import ROCM_HOME, CUDAExtension


class ByHand(build_ext):
    def build_extension(self, extension):
        module = self.get_ext_fullpath(extension.name)
        self.mkpath(self.build_lib)
        command = [f"{ROCM_HOME}/bin/hipcc", "--offload-arch=gfx942", "-fPIC", "-shared", "-x", "hip"]
        subprocess.run([*command, *extension.sources, "-o", module], check=True)


setup(
    name="builds-its-own-way",
    version="1.0",
    ext_modules=[CUDAExtension("its_own", ["kernel.cu"])],
    cmdclass={"build_ext": ByHand},
)

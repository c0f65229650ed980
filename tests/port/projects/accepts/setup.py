"""Its header is found through the folders of the whole package, and has PTX for the newest GPUs."""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="accepts",
    version="1.0",
    ext_modules=[CUDAExtension("accepts", ["kernel.cu"])],
    include_dirs=["include"],
    cmdclass={"build_ext": BuildExtension},
)

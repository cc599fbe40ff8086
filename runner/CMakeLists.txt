tilewright_library(launch runner/launch USES Threads::Threads tilewright_cuda_headers PRIVATE ${CMAKE_DL_LIBS})
tilewright_cuda_sources(tilewright_launch runner/launch/cuda)

tilewright_library(toolchain runner/toolchain USES tilewright_launch tilewright_target)
tilewright_cuda_sources(tilewright_toolchain runner/toolchain/cuda)
target_compile_definitions(tilewright_toolchain PRIVATE TILEWRIGHT_CUDA_ROOT="${TILEWRIGHT_CUDA_ROOT}")

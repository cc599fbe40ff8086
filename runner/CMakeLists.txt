tilewright_library(toolchain runner/toolchain USES tilewright_launch tilewright_target
                   PRIVATE ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(tilewright_toolchain SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
tilewright_cuda_sources(tilewright_toolchain runner/toolchain/cuda)
target_compile_definitions(tilewright_toolchain PRIVATE TILEWRIGHT_CUDA_ROOT="${TILEWRIGHT_CUDA_ROOT}")

tilewright_library(tensors runner/tensors USES tilewright_tile)
# Described inputs are the same on machines with and without fused multiply-add.
set_source_files_properties(tensors/description.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
tilewright_library(reference runner/reference USES tilewright_tensors)
tilewright_library(check runner/check USES tilewright_reference)
tilewright_library(emulator runner/emulator RECURSE PRIVATE fmt::fmt)
# The stand-in for the driver, under tests/, is a shared library that holds the emulator.
set_target_properties(tilewright_emulator PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(tilewright_emulator PRIVATE -fno-semantic-interposition)
# These loop over every element of every tensor, which takes too long unoptimised even in a debug build.
foreach(library tensors reference check emulator)
  target_compile_options(tilewright_${library} PRIVATE -O2 -ftree-vectorize)
endforeach()

find_package(nlohmann_json REQUIRED)
tilewright_library(runner runner USES tilewright_compile tilewright_check tilewright_toolchain tilewright_emulator
                   PRIVATE nlohmann_json::nlohmann_json)
file(GLOB folder_sources CONFIGURE_DEPENDS cluster/*.cpp cpu/*.cpp)
target_sources(tilewright_runner PRIVATE ${folder_sources})
tilewright_cuda_sources(tilewright_runner runner/cuda)
target_compile_definitions(tilewright_runner PRIVATE TILEWRIGHT_CUBLASLT=$<BOOL:${TILEWRIGHT_HAS_CUBLASLT}>)

# What scripts/gpu-check needs beside `tune`.
tilewright_benchmark(build_winner SOURCES build_winner.cpp USES tilewright_winners)
target_compile_options(bench_build_winner PRIVATE -O0)

# The product's libraries are not position-independent, so the few sources that Python must load are compiled again.
file(GLOB borrowed CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/compiler/source/*.cpp
     ${PROJECT_SOURCE_DIR}/runner/launch/cuda/*.cpp)
foreach(source launch/shared_library toolchain/cuda/toolkit cuda/activity_trace cuda/cache_sweep cuda/kernel_timer
               cuda/stream_gate cuda/cublaslt_gemm)
  list(APPEND borrowed ${PROJECT_SOURCE_DIR}/runner/${source}.cpp)
endforeach()
add_library(bench_arena SHARED arena.cpp ${borrowed})
target_compile_definitions(bench_arena PRIVATE TILEWRIGHT_CUDA_ROOT="${TILEWRIGHT_CUDA_ROOT}")
target_link_libraries(bench_arena PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
target_link_options(bench_arena PRIVATE LINKER:--no-undefined)
set_target_properties(bench_arena PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(arena.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(stand_in_cublasLt SHARED stand_in_cublaslt.cpp)
target_link_libraries(stand_in_cublasLt PRIVATE stand_in_cuda)
set_target_properties(stand_in_cublasLt PROPERTIES OUTPUT_NAME cublasLt SOVERSION ${CUDAToolkit_VERSION_MAJOR}
                                                   LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/stand_in)

foreach(library bench_arena stand_in_cublasLt)
  target_include_directories(${library} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${library} PRIVATE tilewright_cuda_headers)
  target_compile_options(${library} PRIVATE -O0)
  tilewright_warnings(${library})
endforeach()

# Python cannot load a library that was built with a sanitizer.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()
execute_process(COMMAND python3 -c "import numpy" RESULT_VARIABLE numpy_is_missing OUTPUT_QUIET ERROR_QUIET)
add_test(NAME gpu_comparison
         COMMAND $<IF:$<BOOL:${numpy_is_missing}>,/usr/bin/python3,python3> -B ${CMAKE_CURRENT_SOURCE_DIR}/compare_test.py
                 $<TARGET_FILE:tune> ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(gpu_comparison PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/stand_in)

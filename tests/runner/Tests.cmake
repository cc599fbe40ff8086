# The tests look for their worker and the stand-in libraries beside themselves, so a copy of them runs elsewhere.
add_executable(test_worker runner/worker/main.cpp)
target_link_libraries(test_worker PRIVATE tilewright_runner)
# So that LD_LIBRARY_PATH, which names the stand-ins, goes before a conda environment's real CUPTI.
target_link_options(test_worker PRIVATE LINKER:--enable-new-dtags)

tilewright_test(runner runner tilewright_runner)
add_dependencies(test_runner test_worker)

tilewright_test(emulator runner/emulator tilewright_runner)
add_dependencies(test_emulator test_worker)

if(NOT TILEWRIGHT_HAS_CUDA)
  foreach(name cuda_runner stand_in gpu)
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: built without the CUDA toolkit")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
  endforeach()
  return()
endif()

function(tilewright_stand_in name sources version)
  list(TRANSFORM sources PREPEND runner/stand_in/)
  add_library(stand_in_${name} SHARED ${sources})
  set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                                                    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand_in)
  target_include_directories(stand_in_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(stand_in_${name} PRIVATE tilewright_cuda_headers Threads::Threads ${ARGN})
  target_compile_options(stand_in_${name} PRIVATE -O0)
  tilewright_warnings(stand_in_${name})
endfunction()
tilewright_stand_in(cuda "driver.cpp;graphs.cpp;image.cpp;kernels.cpp;memory.cpp" 1 tilewright_emulator)
tilewright_stand_in(cupti "cupti.cpp;range_profiler.cpp" ${CUDAToolkit_VERSION_MAJOR} stand_in_cuda)
tilewright_stand_in(nvidia-ml nvml.cpp 1 stand_in_cuda)
add_dependencies(stand_in_cupti stand_in_nvidia-ml)

tilewright_test(stand_in runner/stand_in/rules stand_in_cuda tilewright_cuda_headers)
target_link_options(test_stand_in PRIVATE LINKER:--disable-new-dtags)

tilewright_test(cuda_runner runner/cuda tilewright_runner)
add_dependencies(test_cuda_runner test_worker stand_in_cupti)

tilewright_test(gpu gpu tilewright_runner)
target_sources(test_gpu PRIVATE compiler/lowering/kernel_run.cpp)
add_dependencies(test_gpu test_worker)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)

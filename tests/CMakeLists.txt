find_package(Catch2 REQUIRED)

# Debian 12 has Catch2 2, later systems have Catch2 3.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(tilewright_test_support STATIC ${support_sources})
target_include_directories(tilewright_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(tilewright_test_support PUBLIC TILEWRIGHT_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
target_link_libraries(tilewright_test_support PUBLIC Catch2::Catch2 fmt::fmt)
tilewright_warnings(tilewright_test_support)

# tilewright_test(<name> <folder under tests/> <library>...) makes the program test_<name> of that folder's sources.
# Tests run in the project's root. They are built unoptimised, which halves their build time.
function(tilewright_test name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE tilewright_test_support ${ARGN})
  target_compile_options(test_${name} PRIVATE -O0)
  tilewright_warnings(test_${name})
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
target_compile_options(tilewright_test_support PRIVATE -O0)

include(deploy/Tests.cmake)
if(NOT TILEWRIGHT_PROGRAM)
  return()
endif()

tilewright_test(tensors runner/tensors tilewright_tensors)
find_package(nlohmann_json REQUIRED)
tilewright_test(results results tilewright_report nlohmann_json::nlohmann_json)

include(runner/Tests.cmake)
add_subdirectory(benchmarks)
tilewright_test(reference runner/reference tilewright_reference tilewright_language)
tilewright_test(check runner/check tilewright_check tilewright_language)
tilewright_test(python compiler/python tilewright_python)
tilewright_test(language compiler/language tilewright_language tilewright_reference Threads::Threads)

tilewright_test(tuner tuner tilewright_tuner nlohmann_json::nlohmann_json)
add_dependencies(test_tuner tune)
target_compile_definitions(test_tuner PRIVATE TILEWRIGHT_TUNE_PROGRAM="$<TARGET_FILE:tune>")
tilewright_test(search tuner/search tilewright_tuner)
tilewright_test(ir compiler/ir tilewright_ir)
tilewright_test(tile compiler/tile tilewright_compile)
tilewright_test(serial compiler/serial tilewright_compile tilewright_reference nlohmann_json::nlohmann_json)
tilewright_test(lowering compiler/lowering tilewright_runner)
if(TILEWRIGHT_HAS_CUDA)
  tilewright_test(search_spaces search_spaces tilewright_tuner)
endif()

# Debian's NumPy serves only Debian's Python, which another may hide on the PATH.
execute_process(COMMAND python3 -c "import numpy" RESULT_VARIABLE numpy_is_missing OUTPUT_QUIET ERROR_QUIET)
set(python $<IF:$<BOOL:${numpy_is_missing}>,/usr/bin/python3,python3> -B)
add_test(NAME shipped_kernels
         COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/search_spaces/kernels_test.py $<TARGET_FILE:tune>)
set(devices reference cpu)
if(TILEWRIGHT_HAS_CUDA)
  list(APPEND devices emulator:sm_80 emulator:sm_90a)
endif()
add_test(NAME features
         COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/features/features_test.py $<TARGET_FILE:tune> ${devices})
add_test(NAME report_commands
         COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/reports/commands_test.py $<TARGET_FILE:tune>
                 $<$<BOOL:${TILEWRIGHT_HAS_CUBLASLT}>:${CMAKE_CURRENT_BINARY_DIR}/stand_in> COMMAND_EXPAND_LISTS)
add_test(NAME report_page COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/reports/page_test.py $<TARGET_FILE:tune>)
set_tests_properties(report_page PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME export COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/deploy/export_test.py $<TARGET_FILE:tune>)
add_test(NAME package COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/deploy/package_test.py $<TARGET_FILE:tune>)
if(TILEWRIGHT_HAS_CUDA)
  add_test(NAME cuda_launch
           COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/deploy/cuda_launch_test.py $<TARGET_FILE:tune> --rehearse)
  set_tests_properties(cuda_launch PROPERTIES ENVIRONMENT
                       "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/stand_in;STAND_IN_SHARED=232448")
endif()

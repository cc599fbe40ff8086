find_package(benchmark REQUIRED)
find_package(nlohmann_json REQUIRED)

# tilewright_benchmark(<name> SOURCES <file>... USES <library>...) makes the program bench_<name>.
function(tilewright_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(bench_${name} ${arg_SOURCES})
  target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bench_${name} PRIVATE benchmark::benchmark ${arg_USES})
  tilewright_warnings(bench_${name})
endfunction()

add_library(tilewright_winners STATIC winners.cpp)
target_include_directories(tilewright_winners PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tilewright_winners PUBLIC tilewright_runner PRIVATE nlohmann_json::nlohmann_json)
tilewright_warnings(tilewright_winners)

tilewright_benchmark(rematch SOURCES rematch.cpp USES tilewright_tuner)
tilewright_benchmark(compile SOURCES compile.cpp USES tilewright_runner)
tilewright_benchmark(propose SOURCES propose.cpp USES tilewright_tuner)
tilewright_benchmark(cpu_gemm SOURCES cpu_gemm.cpp USES tilewright_winners)

if(TILEWRIGHT_HAS_CUDA)
  find_path(TILEWRIGHT_CUBLASLT_INCLUDE cublasLt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(TILEWRIGHT_HAS_CUDA AND TILEWRIGHT_CUBLASLT_INCLUDE)
  add_subdirectory(gpu)
endif()

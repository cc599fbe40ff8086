cmake_minimum_required(VERSION 3.22)
project(Tilewright VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

if(NOT PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_UNITY_BUILD)
  # As the preset `release` does, since it takes a fraction of the time.
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

option(TILEWRIGHT_PROGRAM "Build tune, and not only the library for deployment" ON)
option(TILEWRIGHT_INSTALL "Give cmake --install and CPack something to install" ${PROJECT_IS_TOP_LEVEL})
option(TILEWRIGHT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TILEWRIGHT_WERROR "Treat warnings as errors" OFF)

find_program(CCACHE ccache)
if(CCACHE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Keeps fmt::format in fmt/core.h, which in the older versions that Debian and Ubuntu have is the light header.
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()

include(cmake/CudaToolkit.cmake)
include(cmake/Library.cmake)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

add_subdirectory(runner/launch)
add_subdirectory(results)
add_subdirectory(deploy)

if(TILEWRIGHT_PROGRAM)
  add_subdirectory(results/report)
  add_subdirectory(compiler)
  add_subdirectory(runner)
  add_subdirectory(tuner)

  # These take little of a run's time and much of the build's.
  foreach(library serial language results tuner)
    target_compile_options(tilewright_${library} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endif()

if(TILEWRIGHT_INSTALL)
  include(cmake/Install.cmake)
endif()

if(TILEWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

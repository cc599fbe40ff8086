# Sets TILEWRIGHT_HAS_CUDA and TILEWRIGHT_HAS_CUBLASLT. Only the toolkit's headers are needed: its libraries are opened at run time.
option(TILEWRIGHT_CUDA "Support NVIDIA GPUs if the CUDA toolkit is found" ON)

set(TILEWRIGHT_HAS_CUDA OFF)
if(TILEWRIGHT_CUDA)
  find_package(CUDAToolkit 13 QUIET)
endif()
if(TILEWRIGHT_CUDA AND CUDAToolkit_FOUND)
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH TILEWRIGHT_CUDA_ROOT)
  find_path(TILEWRIGHT_NVRTC_INCLUDE nvrtc.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_path(TILEWRIGHT_CUPTI_INCLUDE cupti_activity.h
            HINTS ${CUDAToolkit_INCLUDE_DIRS} ${TILEWRIGHT_CUDA_ROOT}/extras/CUPTI/include)
  if(TILEWRIGHT_NVRTC_INCLUDE AND TILEWRIGHT_CUPTI_INCLUDE)
    set(TILEWRIGHT_HAS_CUDA ON)
  endif()
endif()

add_library(tilewright_cuda_headers INTERFACE)
target_compile_definitions(tilewright_cuda_headers INTERFACE TILEWRIGHT_CUDA=$<BOOL:${TILEWRIGHT_HAS_CUDA}>)
if(TILEWRIGHT_HAS_CUDA)
  message(STATUS "CUDA ${CUDAToolkit_VERSION}: ${TILEWRIGHT_CUDA_ROOT}")
  target_include_directories(tilewright_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS}
                                                                      ${TILEWRIGHT_NVRTC_INCLUDE}
                                                                      ${TILEWRIGHT_CUPTI_INCLUDE})
  find_path(TILEWRIGHT_CUBLASLT_INCLUDE cublasLt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(TILEWRIGHT_CUBLASLT_INCLUDE)
    set(TILEWRIGHT_HAS_CUBLASLT ON)
    target_include_directories(tilewright_cuda_headers SYSTEM INTERFACE ${TILEWRIGHT_CUBLASLT_INCLUDE})
  endif()
else()
  message(STATUS "Building without CUDA: it is switched off, or there is no CUDA 13 toolkit with NVRTC and CUPTI")
endif()

# tilewright_cuda_sources(<target> <folder>) adds the sources of <folder>, a path from the project's root, if it can.
function(tilewright_cuda_sources target folder)
  if(TILEWRIGHT_HAS_CUDA)
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
    if(NOT TILEWRIGHT_HAS_CUBLASLT)
      list(FILTER sources EXCLUDE REGEX "/cublaslt_[^/]*$")
    endif()
    target_sources(${target} PRIVATE ${sources})
  endif()
endfunction()

tilewright_library(launch runner/launch USES Threads::Threads tilewright_cuda_headers PRIVATE ${CMAKE_DL_LIBS})
tilewright_cuda_sources(tilewright_launch runner/launch/cuda)

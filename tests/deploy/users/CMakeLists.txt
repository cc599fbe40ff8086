# A user's project. With TILEWRIGHT_GIT it fetches Tilewright from there, and else it finds an installed one.
cmake_minimum_required(VERSION 3.22)
project(Server C)

if(TILEWRIGHT_GIT)
  include(FetchContent)
  set(TILEWRIGHT_PROGRAM OFF)
  FetchContent_Declare(Tilewright GIT_REPOSITORY ${TILEWRIGHT_GIT} GIT_TAG ${TILEWRIGHT_TAG})
  FetchContent_MakeAvailable(Tilewright)
else()
  find_package(Tilewright 0.1 REQUIRED)
endif()

add_executable(server server.c)
target_link_libraries(server PRIVATE Tilewright::tilewright)

add_library(fill_kernel MODULE deploy/fill_kernel/fill.c)

add_library(tilewright_made_up OBJECT deploy/made_up/made_up.cpp)
target_include_directories(tilewright_made_up PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tilewright_made_up PUBLIC tilewright tilewright_deploy fmt::fmt)
target_compile_definitions(tilewright_made_up PUBLIC TILEWRIGHT_FILL_KERNEL="$<TARGET_FILE:fill_kernel>")
target_compile_options(tilewright_made_up PRIVATE -O0)
tilewright_warnings(tilewright_made_up)
add_dependencies(tilewright_made_up fill_kernel)

tilewright_test(deploy deploy tilewright_made_up)

add_executable(test_server deploy/users/server.c)
target_link_libraries(test_server PRIVATE tilewright)
target_compile_options(test_server PRIVATE -std=c99 -Wall -Wextra -Wpedantic -Werror)

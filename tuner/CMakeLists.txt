find_package(benchmark 1.7 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json 3.9 REQUIRED)

tilewright_library(search tuner/search USES tilewright_python PRIVATE Eigen3::Eigen)
# So that a seed gives one search on every CPU: no fused multiply-adds, and no sums ordered by the caches' sizes.
target_compile_options(tilewright_search PRIVATE -ffp-contract=off $<$<CONFIG:Release>:-O2>)
target_compile_definitions(tilewright_search PRIVATE EIGEN_NO_CPUID)

tilewright_library(tuner tuner USES tilewright_runner tilewright_report tilewright_search tilewright_deploy
                   PRIVATE nlohmann_json::nlohmann_json)
file(GLOB export_sources CONFIGURE_DEPENDS export/*.cpp)
target_sources(tilewright_tuner PRIVATE ${export_sources})
set_source_files_properties(identity.cpp PROPERTIES COMPILE_DEFINITIONS TILEWRIGHT_VERSION="${PROJECT_VERSION}")

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(tune ${cli_sources})
target_link_libraries(tune PRIVATE tilewright_tuner CLI11::CLI11 benchmark::benchmark)
set_target_properties(tune PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_executable(Tilewright::tune ALIAS tune)
tilewright_warnings(tune)

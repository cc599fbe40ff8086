find_package(SQLite3 3.24 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

tilewright_library(results results PRIVATE SQLite::SQLite3 nlohmann_json::nlohmann_json fmt::fmt ${XXHASH_LIBRARY})
target_include_directories(tilewright_results SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

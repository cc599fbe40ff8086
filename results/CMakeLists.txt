find_package(SQLite3 3.24 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

tilewright_library(results results PRIVATE SQLite::SQLite3 nlohmann_json::nlohmann_json fmt::fmt)

find_package(nlohmann_json 3.9 REQUIRED)

tilewright_library(report results/report USES tilewright_results PRIVATE nlohmann_json::nlohmann_json fmt::fmt)
find_file(TILEWRIGHT_CHART_JS NAMES chart.umd.min.js chart.umd.js chart.min.js PATHS /usr/share /usr/lib /usr/local/lib
          PATH_SUFFIXES javascript/chart.js nodejs/chart.js/dist node_modules/chart.js/dist
          DOC "Chart.js 3 or 4 as one script, which HTML reports embed")
if(TILEWRIGHT_CHART_JS)
  file(READ ${TILEWRIGHT_CHART_JS} chart_js)
else()
  message(WARNING "HTML reports will have tables and no charts: install libjs-chart.js, or set TILEWRIGHT_CHART_JS")
endif()
foreach(part html css js)
  file(READ page.${part} page_${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.${part})
endforeach()
configure_file(page_parts.cpp.in page_parts.cpp @ONLY)
target_sources(tilewright_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_parts.cpp)

#pragma once

// The build makes these of page.html, page.css, page.js and Chart.js.
namespace tw::results {

extern const char* const kPageFrame;  ///< A format string.
extern const char* const kPageStyle;
extern const char* const kPageScript;
extern const char* const kChartLibrary;  ///< Empty if the build found none.

}  // namespace tw::results

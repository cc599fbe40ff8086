#pragma once

#include "results/report/json_values.h"
#include "results/survey.h"

namespace tw::results {

/// The winner's work, its rates and the device's peaks, with a sentence on what bounds it. Null if its work is unknown.
Json roofline_of(const Campaign& campaign);

}  // namespace tw::results

#pragma once

#include "results/report/json_values.h"
#include "results/report/report.h"

namespace tw::results {

/// All that a report says: the JSON format, of which the HTML and the Markdown are views.
Json report_document(const std::vector<Campaign>& campaigns, const Attachments& attachments);

}  // namespace tw::results

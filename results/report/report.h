#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "results/survey.h"

// A store's campaigns for people and for other programs. Equal campaigns give equal bytes. docs/reports.md has the
// formats. Each function throws StoreError for a text of the store's that is not the JSON that it should be.
namespace tw::results {

inline constexpr const char* kReportFormat = "tilewright-report";
inline constexpr int kReportVersion = 1;

/// As `Store::attachment`.
using Attachments = std::function<std::optional<std::string>(const std::string& hash)>;

std::string json_report(const std::vector<Campaign>& campaigns, const Attachments& attachments);
std::string html_report(const std::vector<Campaign>& campaigns, const Attachments& attachments);
std::string markdown_report(const std::vector<Campaign>& campaigns);
std::string csv_report(const std::vector<Campaign>& campaigns);
/// The campaigns are to have their samples.
std::string t4_report(const std::vector<Campaign>& campaigns);

/// Whether this build's HTML reports draw charts.
bool has_charts();

}  // namespace tw::results

#include <fmt/core.h>

#include <filesystem>
#include <span>

#include "compiler/source/error.h"
#include "tuner/cli/store_access.h"

namespace tw::tuner::cli {
namespace {

results::Store open_source(const std::string& path, const std::string& into, const Flags& flags) {
  std::error_code missing;
  if (std::filesystem::equivalent(path, into, missing)) {
    throw Error({}, fmt::format("cannot merge {} into itself", path), "the first store named is the one that grows");
  }
  return open_named_store(path, flags);
}

}  // namespace

Reply run_merge(const Flags& flags) {
  const std::string& path = flags.operands.front();
  const auto sources = std::span(flags.operands).subspan(1);
  // A slip in the last name should change nothing. They are not kept open, as they may be thousands.
  for (const std::string& source : sources) open_source(source, path, flags);

  results::Store into = results::Store::open(path, store_options(flags));
  Literal::List reports;
  int64_t added = 0;
  for (const std::string& source : sources) {
    const results::Merged merged = into.merge(open_source(source, path, flags));
    say(fmt::format("{}: {} of {} trials are new; {} outcomes updated", source, merged.added, merged.trials,
                    merged.updated));
    reports.push_back({Literal::Dict{
        {"path", {source}}, {"trials", {merged.trials}}, {"added", {merged.added}}, {"updated", {merged.updated}}}});
    added += merged.added;
  }
  return {.json = {{"into", {path}}, {"added", {added}}, {"sources", {std::move(reports)}}},
          .text = fmt::format("added {} trial{} to {}\n", added, added == 1 ? "" : "s", path)};
}

}  // namespace tw::tuner::cli

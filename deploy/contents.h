#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "deploy/bundle.h"
#include "results/survey.h"

namespace tw::deploy {

/// What a store or a bundle held when it was read.
struct Contents {
  std::vector<Table> tables;  ///< Of one kernel, those of its latest text come first.
  std::optional<Bundle> bundle;
};

/// Throws Refusal.
std::shared_ptr<const Contents> read_contents(const std::string& path);

/// The campaigns that have winners, the latest first.
std::vector<results::Campaign> latest_first(std::vector<results::Campaign> campaigns);
/// A campaign that has a winner, with the advice that the store has for it. Throws Refusal.
Tuned tuned_of(const results::Campaign& campaign);
/// As `Origin::hashes`, of a kernel's file and then its imports.
std::map<std::string, std::string> hashes_of(const std::vector<results::Attachment>& files);

/// Whether the kernel's files are still what they were, if its own is at that path. Nothing if there is no such file.
std::optional<bool> is_unchanged(const Origin& origin, const std::string& path);
/// The same, for the file that a caller has `named`, or else the one that was tuned `latest`. With neither at hand,
/// the text that was tuned last counts as current.
bool is_current(const Origin& origin, const Origin& latest, const std::string& named);

}  // namespace tw::deploy

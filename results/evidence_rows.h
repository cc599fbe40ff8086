#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/database.h"
#include "results/evidence.h"

// The tables `manifests`, `manifest_sources`, `attachments`, `listings`, `rematches`, `advice` and `peaks`. Problems
// are given by id.
namespace tw::results {

/// The latest first.
std::vector<Manifest> read_manifests(const Database& database, int64_t problem);
/// Replaces the one of that file's name and timing method, unless that is later. The environment stays as it was,
/// unless something was `measured` in the new one.
void write_manifest(const Database& database, int64_t problem, Manifest manifest, bool measured);

std::optional<std::string> read_attachment(const Database& database, const std::string& hash);

std::optional<Listing> read_listing(const Database& database, const std::string& code);
void write_listing(const Database& database, const Listing& listing);

std::vector<Rematch> read_rematches(const Database& database, int64_t problem);
/// Replaces the one of that code and timing method, unless that is later.
void write_rematch(const Database& database, int64_t problem, const Rematch& rematch);

std::vector<Advice> read_advice(const Database& database, int64_t problem);
/// Replaces that of the same code and timing method, unless that is later.
void write_advice(const Database& database, int64_t problem, const Advice& advice);

Readings read_peaks(const Database& database, const std::string& device, int threads);
/// Of two measurements of a peak, the higher stays.
void write_peaks(const Database& database, const std::string& device, int threads, const Readings& peaks);

/// Copies the rows that belong to no problem.
void merge_shared_evidence(const Database& into, const Database& from);

}  // namespace tw::results

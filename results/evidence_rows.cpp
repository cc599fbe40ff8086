#include "results/evidence_rows.h"

#include <algorithm>
#include <filesystem>

#include "results/columns.h"
#include "results/trial_rows.h"

namespace tw::results {
namespace {

void write_attachment(const Database& database, const std::string& hash, const std::string& bytes) {
  Statement(database, "INSERT OR IGNORE INTO attachments VALUES (?, CAST(? AS BLOB))", hash, bytes).step();
}

/// Keeps their bytes, and gives the text of the column that lists them.
std::string save_files(const Database& database, const std::vector<Attachment>& files) {
  nlohmann::json list = nlohmann::json::array();
  for (const Attachment& file : files) {
    if (file.bytes) write_attachment(database, file.hash, *file.bytes);
    list.push_back({{"name", file.name}, {"path", file.path}, {"hash", file.hash}});
  }
  return json_text(list);
}

std::vector<Attachment> read_files(const Database& database, const std::string& text) {
  std::vector<Attachment> files;
  for (auto& file : read_json<std::vector<std::map<std::string, std::string>>>(database, text, "a list of files",
                                                                               "a list of objects of strings")) {
    files.push_back({file["name"], file["path"], file["hash"]});
  }
  return files;
}

std::string file_name(const std::string& path) { return std::filesystem::path(path).filename(); }

}  // namespace

std::vector<Manifest> read_manifests(const Database& database, int64_t problem) {
  std::vector<Manifest> manifests;
  Statement rows(database, R"sql(
    SELECT id, path, compiler, timing, job, environment, files, written FROM manifests WHERE problem = ?
    ORDER BY written DESC, name, timing)sql",
                 problem);
  while (rows.step()) {
    Manifest manifest{rows.text(1), rows.text(2), rows.text(3), rows.text(4), rows.text(5)};
    manifest.files = read_files(database, rows.text(6));
    manifest.written_us = rows.integer(7);
    Statement sources(database,
                      "SELECT text FROM manifest_sources JOIN sources ON id = source WHERE manifest = ? ORDER BY text",
                      rows.integer(0));
    while (sources.step()) manifest.sources.push_back(sources.text(0));
    manifests.push_back(std::move(manifest));
  }
  return manifests;
}

void write_manifest(const Database& database, int64_t problem, Manifest manifest, bool measured) {
  const std::string files = save_files(database, manifest.files);
  const std::string name = file_name(manifest.path);
  for (Attachment& file : manifest.files) file.bytes.reset();
  const bool is_dated = manifest.written_us > 0;
  const std::vector<Manifest> stored = read_manifests(database, problem);
  for (const Manifest& old : stored) {
    if (file_name(old.path) != name || old.timing != manifest.timing) continue;
    if (is_dated && std::tie(old.written_us, old.job) >= std::tie(manifest.written_us, manifest.job)) return;
    if (!measured) manifest.environment = old.environment;
    // Another config of the same files may have touched other definitions.
    if (!is_dated && old.files == manifest.files) {
      manifest.sources.insert(manifest.sources.end(), old.sources.begin(), old.sources.end());
      std::ranges::sort(manifest.sources);
      manifest.sources.erase(std::ranges::unique(manifest.sources).begin(), manifest.sources.end());
    }
    if (!is_dated) manifest.written_us = old.written_us;
    if (&old == stored.data() && manifest == old) return;
  }
  if (!is_dated) manifest.written_us = std::max(now_us(), stored.empty() ? 0 : stored[0].written_us + 1);
  Statement(database, "DELETE FROM manifests WHERE (problem, name, timing) = (?, ?, ?)", problem, name, manifest.timing)
      .step();
  Statement(database, "INSERT INTO manifests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", problem, name, manifest.timing,
            manifest.path, manifest.compiler, manifest.job, manifest.environment, files, manifest.written_us)
      .step();
  const int64_t id = database.last_id();
  Statement(database, "DELETE FROM manifest_sources WHERE manifest = ?", id)
      .step();  // A private copy cascades nothing.
  for (const std::string& text : manifest.sources) {
    Statement(database, "INSERT OR IGNORE INTO manifest_sources VALUES (?, ?)", id, save_source(database, text)).step();
  }
}

std::optional<std::string> read_attachment(const Database& database, const std::string& hash) {
  Statement row(database, "SELECT bytes FROM attachments WHERE hash = ?", hash);
  return row.step() ? std::optional(row.text(0)) : std::nullopt;
}

std::optional<Listing> read_listing(const Database& database, const std::string& code) {
  Statement row(database, "SELECT text, operations, tensor_bytes, traffic_bytes, peak FROM listings WHERE code = ?",
                code);
  if (!row.step()) return std::nullopt;
  const auto number = [&](int column) { return row.real(column).value_or(0); };
  return Listing{code, row.text(0), number(1), number(2), number(3), row.text(4)};
}

void write_listing(const Database& database, const Listing& listing) {
  Statement(database, "INSERT OR IGNORE INTO listings VALUES (?, ?, ?, ?, ?, ?)", listing.code, listing.text,
            std::optional(listing.operations), std::optional(listing.tensor_bytes),
            std::optional(listing.traffic_bytes), listing.peak)
      .step();
}

std::vector<Rematch> read_rematches(const Database& database, int64_t problem) {
  Statement rows(database, R"sql(
    SELECT code, timing, environment, rounds_us, conditions, baseline, baseline_job, baseline_files, baseline_rounds_us,
           written
    FROM rematches WHERE problem = ? ORDER BY code, timing)sql",
                 problem);
  const auto times = [&](int column) {
    return read_json<std::vector<double>>(database, rows.text(column), "a rematch's rounds", "a list of numbers");
  };
  std::vector<Rematch> rematches;
  while (rows.step()) {
    rematches.push_back(
        {rows.text(0), rows.text(1), rows.text(2), times(3),
         read_json<std::vector<Readings>>(database, rows.text(4), "a rematch's conditions", "a list of objects"),
         rows.text(5), rows.text(6), read_files(database, rows.text(7)), times(8), rows.integer(9)});
    const Rematch& read = rematches.back();
    if (read.rounds_us.empty() || read.baseline_job.empty() != read.baseline_rounds_us.empty()) {
      throw database.damaged("a rematch lacks its rounds");
    }
  }
  return rematches;
}

void write_rematch(const Database& database, int64_t problem, const Rematch& rematch) {
  Statement(database, R"sql(
    INSERT INTO rematches VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
    ON CONFLICT (problem, code, timing) DO UPDATE
    SET (environment, rounds_us, conditions, baseline, baseline_job, baseline_files, baseline_rounds_us, written)
        = (?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
    WHERE (?11, ?5) > (written, rounds_us) OR ?12)sql",
            problem, rematch.code, rematch.timing, rematch.environment, json_text(rematch.rounds_us),
            conditions_text(rematch.conditions), rematch.baseline, rematch.baseline_job,
            save_files(database, rematch.baseline_files), json_text(rematch.baseline_rounds_us),
            rematch.written_us > 0 ? rematch.written_us : now_us(), int64_t{rematch.written_us == 0})
      .step();
}

std::vector<Advice> read_advice(const Database& database, int64_t problem) {
  std::vector<Advice> advice;
  Statement rows(database,
                 "SELECT code, timing, basis, text, written FROM advice WHERE problem = ? ORDER BY code, timing",
                 problem);
  while (rows.step()) advice.push_back({rows.text(0), rows.text(1), rows.text(2), rows.text(3), rows.integer(4)});
  return advice;
}

void write_advice(const Database& database, int64_t problem, const Advice& advice) {
  Statement(database, R"sql(
    INSERT INTO advice VALUES (?1, ?2, ?3, ?4, ?5, ?6)
    ON CONFLICT (problem, code, timing) DO UPDATE SET (basis, text, written) = (?4, ?5, ?6)
    WHERE (?6, ?4) > (written, basis) OR ?7)sql",
            problem, advice.code, advice.timing, advice.basis, advice.text,
            advice.written_us > 0 ? advice.written_us : now_us(), int64_t{advice.written_us == 0})
      .step();
}

Readings read_peaks(const Database& database, const std::string& device, int threads) {
  Readings peaks;
  Statement rows(database, "SELECT name, rate FROM peaks WHERE (device, threads) = (?, ?)", device, int64_t{threads});
  while (rows.step()) peaks[rows.text(0)] = rows.real(1).value_or(0);
  return peaks;
}

void write_peaks(const Database& database, const std::string& device, int threads, const Readings& peaks) {
  for (const auto& [name, rate] : finite(peaks)) {
    Statement(database, R"sql(
      INSERT INTO peaks VALUES (?1, ?2, ?3, ?4)
      ON CONFLICT (device, threads, name) DO UPDATE SET rate = ?4 WHERE ?4 > rate)sql",
              device, int64_t{threads}, name, std::optional(rate))
        .step();
  }
}

void merge_shared_evidence(const Database& into, const Database& from) {
  for (Statement rows(from, "SELECT hash, bytes FROM attachments"); rows.step();) {
    write_attachment(into, rows.text(0), rows.text(1));
  }
  for (Statement rows(from, "SELECT code FROM listings"); rows.step();) {
    write_listing(into, read_listing(from, rows.text(0)).value());
  }
  for (Statement rows(from, "SELECT device, threads, name, rate FROM peaks"); rows.step();) {
    write_peaks(into, rows.text(0), static_cast<int>(rows.integer(1)), {{rows.text(2), rows.real(3).value_or(0)}});
  }
}

}  // namespace tw::results

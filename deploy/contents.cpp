#include "deploy/contents.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>

#include "deploy/json.h"
#include "results/hash.h"
#include "results/store.h"

namespace tw::deploy {
namespace {

namespace fs = std::filesystem;

/// As a manifest has it; empty if there is no such file.
std::string source_hash(const fs::path& path) {
  constexpr uintmax_t kMostSourceBytes = uintmax_t{16} << 20;
  std::error_code missing;
  if (fs::file_size(path, missing) > kMostSourceBytes) return {};
  std::ifstream file(path, std::ios::binary);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return results::hash_of({text});
}

std::vector<Table> tables_in_store(const std::string& path) {
  try {
    const auto store = results::Store::open_existing(path);
    std::vector<Tuned> problems;
    std::set<std::tuple<std::string, std::string, std::string, std::string, int>> seen;
    for (const results::Campaign& campaign : latest_first(store ? store->campaigns({results::Survey::Detail::Winners})
                                                                : std::vector<results::Campaign>())) {
      Tuned tuned = tuned_of(campaign);
      const Origin& origin = tuned.origin;
      // Of two timing methods, the later counts.
      if (!seen.emplace(origin.kernel, origin.file, tuned.arguments, origin.device, origin.threads).second) continue;
      problems.push_back(std::move(tuned));
    }
    return make_tables(problems);
  } catch (const results::StoreError& error) {
    throw Refusal(TW_BAD_FILE, error.what());
  }
}

}  // namespace

std::shared_ptr<const Contents> read_contents(const std::string& path) {
  constexpr std::string_view kStoreMark = "SQLite f";
  auto contents = std::make_shared<Contents>();
  // Closing any descriptor of a store drops the locks that SQLite holds on it for this process.
  static std::mutex reading;
  const std::lock_guard lock(reading);
  launch::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string mark(kBundleMark.size(), '\0');
  if (file.get() < 0 || pread(file.get(), mark.data(), mark.size(), 0) < 0) {
    throw Refusal(TW_BAD_FILE, fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  }
  if (mark == kBundleMark) {
    contents->tables = contents->bundle.emplace(std::move(file), path).take_tables();
  } else if (mark == kStoreMark) {
    file = {};
    contents->tables = tables_in_store(path);
  } else {
    throw Refusal(TW_BAD_FILE, fmt::format("{} is neither a Tilewright bundle nor a store", path));
  }
  return contents;
}

std::vector<results::Campaign> latest_first(std::vector<results::Campaign> campaigns) {
  std::erase_if(campaigns, [](const results::Campaign& campaign) { return !campaign.winner; });
  std::ranges::stable_sort(campaigns, std::greater(),
                           [](const results::Campaign& campaign) { return campaign.manifest.written_us; });
  return campaigns;
}

std::map<std::string, std::string> hashes_of(const std::vector<results::Attachment>& files) {
  std::map<std::string, std::string> hashes;
  for (const results::Attachment& file : files) {
    if (file.name.starts_with("data/")) continue;
    hashes[fs::path(file.name).lexically_relative(fs::path(files[0].name).parent_path())] = file.hash;
  }
  return hashes;
}

Tuned tuned_of(const results::Campaign& campaign) {
  const results::Problem& problem = campaign.problem;
  const fs::path path = campaign.manifest.path;
  Tuned tuned{.origin = {problem.kernel, path.filename(), problem.device, problem.threads,
                         hashes_of(campaign.manifest.files), path.parent_path()},
              .compiler = campaign.winner->compiler};
  if (campaign.advice) tuned.advice = parse_advice(campaign.advice->text);
  Option winner{.time_us = time_us(campaign.winner->outcome).value()};
  try {
    Json arguments = parse_json(problem.arguments);
    arguments.update(parse_json(problem.globals));
    tuned.arguments = text_of(arguments);
    winner.config = text_of(parse_json(campaign.winner->config));
  } catch (const Json::exception& error) {
    throw Refusal(TW_BAD_FILE, std::string("a problem or a config is damaged: ") + error.what());
  }
  std::vector<Option>& options = tuned.advice.options;
  if (options.empty() || options[0].config != winner.config) options.insert(options.begin(), winner);
  options[0].time_us = winner.time_us;
  return tuned;
}

std::optional<bool> is_unchanged(const Origin& origin, const std::string& path) {
  if (std::error_code missing; !fs::is_regular_file(path, missing)) return std::nullopt;
  const auto is_same = [&](const auto& file) {
    return source_hash(file.first == origin.file ? fs::path(path) : fs::path(path).parent_path() / file.first) ==
           file.second;
  };
  return !origin.hashes.empty() && std::ranges::all_of(origin.hashes, is_same);
}

bool is_current(const Origin& origin, const Origin& latest, const std::string& named) {
  const std::string stored = latest.folder.empty() ? "" : latest.folder + "/" + latest.file;
  for (const std::string& path : {named, stored}) {
    if (const std::optional<bool> unchanged = is_unchanged(origin, path)) return *unchanged;
  }
  const auto agrees = [&](const auto& file) {
    return !latest.hashes.contains(file.first) || latest.hashes.at(file.first) == file.second;
  };
  return !origin.hashes.empty() && std::ranges::all_of(origin.hashes, agrees);
}

}  // namespace tw::deploy

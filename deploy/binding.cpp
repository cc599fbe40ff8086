#include "deploy/binding.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>

#include "deploy/refusal.h"

namespace tw::deploy {
namespace {

int usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

/// The most that there are cores for; else the fewest.
int likeliest_threads(const std::vector<const Table*>& tables) {
  const int cores = usable_cores();
  const auto rank = [&](const Table* table) {
    const int threads = table->origin.threads;
    return threads <= cores ? std::pair(0, -int64_t{threads}) : std::pair(1, int64_t{threads});
  };
  return tables.empty() ? 0 : (*std::ranges::min_element(tables, {}, rank))->origin.threads;
}

void require_one_kernel(const std::vector<const Table*>& tables, const Request& request) {
  for (const Table* table : tables) {
    const Origin& first = tables[0]->origin;
    const Origin& other = table->origin;
    if (other.kernel == first.kernel && (other.file == first.file || !request.path.empty())) continue;
    throw Refusal(TW_BAD_ARGUMENT, fmt::format("that may be {}:{} or {}:{}; name one so", first.file, first.kernel,
                                               other.file, other.kernel));
  }
}

}  // namespace

Request Request::parse(const std::string& name, const std::string& model, int threads) {
  if (name.empty()) throw Refusal(TW_BAD_ARGUMENT, "the kernel's name is empty");
  if (threads < 0) throw Refusal(TW_BAD_ARGUMENT, "the number of threads is negative");
  const size_t last = name.find_last_of(":./");
  if (last == std::string::npos) return {name, {}, model, threads};
  const bool has_function = name[last] == ':';
  const std::filesystem::path path = has_function ? name.substr(0, last) : name;
  if (std::error_code missing; path.has_parent_path() && !std::filesystem::exists(path, missing)) {
    throw Refusal(TW_BAD_ARGUMENT,
                  fmt::format("there is no file {}; where the kernel's text is not at hand, name it with no folder",
                              path.string()));
  }
  return {has_function ? name.substr(last + 1) : "", std::filesystem::absolute(path), model, threads};
}

bool Request::means(const Origin& origin) const {
  if (!function.empty() && function != origin.kernel) return false;
  return path.empty() || std::filesystem::path(path).filename() == origin.file ||
         is_unchanged(origin, path).value_or(false);
}

Binding::Binding(std::shared_ptr<const Contents> read, const Request& request, const Processor* processor,
                 Keepsakes& keepsakes)
    : contents(std::move(read)) {
  std::vector<const Table*> tables;
  std::vector<const Table*> of_model;
  for (const Table& table : contents->tables) {
    if (!request.means(table.origin)) continue;
    tables.push_back(&table);
    const std::string& model = table.origin.device;
    if (request.model.empty() ? processor->is_model(model) : model == request.model) of_model.push_back(&table);
  }
  require_one_kernel(tables, request);
  const int threads = request.threads > 0 ? request.threads : likeliest_threads(of_model);
  const bool is_gpu = !of_model.empty() && of_model[0]->origin.threads == 0;
  device = describe_device(request.model.empty() ? processor->model() : request.model, is_gpu ? 0 : threads);

  std::vector<std::pair<int, const Table*>> ranked;
  for (const Table* table : tables) {
    const bool is_own = std::ranges::count(of_model, table) > 0 && (is_gpu || table->origin.threads == threads);
    const bool is_fresh = is_current(table->origin, tables[0]->origin, request.path);
    if (is_own || is_fresh) ranked.emplace_back(is_own ? int{!is_fresh} : 2, table);
    freshness.emplace_back(&table->origin, is_fresh);
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<int, const Table*>::first);
  const size_t programs = contents->bundle ? contents->bundle->programs() : 0;
  for (const auto& [rank, table] : ranked) {
    sources.emplace_back(*table, keepsakes, std::array{TW_OK, TW_STALE, TW_OTHER_DEVICE}[rank], programs);
  }
}

bool Binding::is_outdated(const Request& request) const {
  return std::ranges::any_of(freshness, [&](const auto& table) {
    return is_current(*table.first, *freshness[0].first, request.path) != table.second;
  });
}

std::string describe_device(const std::string& model, int threads) {
  return threads == 0 ? model : fmt::format("{} with {} thread{}", model, threads, threads == 1 ? "" : "s");
}

}  // namespace tw::deploy

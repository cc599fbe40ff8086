#include "deploy/miss_log.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <vector>

#include "deploy/refusal.h"
#include "deploy/value.h"
#include "runner/launch/descriptor.h"

namespace tw::deploy {
namespace {

constexpr size_t kMostLoggedProblems = 5000;
constexpr size_t kMostLogBytes = size_t{1} << 20;

launch::Descriptor open_log(const std::string& path) {
  return launch::Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666));
}

bool is_word(std::string_view text) {
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::ranges::all_of(text, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
}

/// A string is a Python literal, so that it stays text, unless it is a word that means nothing else.
std::string cell_text(const tw_argument& argument) {
  if (argument.kind < TW_STRING) return python_text(argument);
  const auto is_meant = [&](const char* word) { return strcasecmp(argument.text, word) == 0; };
  if (argument.kind == TW_STRING && is_word(argument.text) &&
      std::ranges::none_of(std::array{"true", "false", "none"}, is_meant)) {
    return argument.text;
  }
  std::string cell = "\"";
  for (const char letter : python_text(argument)) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::vector<std::string> parts_of(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part.substr(0, part.find('\r')));
  }
  return parts;
}

/// The same text if it has the problem already, or has no room.
std::string with_problem(const std::string& text, std::span<const tw_argument> problem) {
  std::vector<std::string> lines = parts_of(text, '\n');
  if (lines.empty()) lines.emplace_back();
  std::vector<std::string> names = parts_of(lines[0], ',');
  std::vector<std::string> cells(names.size());
  for (const tw_argument& argument : problem) {
    if (std::string_view(argument.name) == "pass_configs" || !is_word(std::string("a") + argument.name)) continue;
    const size_t column = std::ranges::find(names, argument.name) - names.begin();
    if (column == names.size()) {
      names.emplace_back(argument.name);
      cells.emplace_back();
      for (std::string& line : lines) line += ',';
    }
    cells[column] = cell_text(argument);
  }
  lines[0] = fmt::format("{}", fmt::join(names, ","));
  const std::string row = fmt::format("{}", fmt::join(cells, ","));
  if (lines.size() > kMostLoggedProblems || std::ranges::count(lines, row) > 0) return text;
  std::string longer = fmt::format("{}\n{}\n", fmt::join(lines, "\n"), row);
  return longer.size() <= kMostLogBytes ? longer : text;
}

}  // namespace

void MissLog::start(const std::string& path) {
  if (!path.empty() && open_log(path).get() < 0) {
    throw Refusal(TW_BAD_FILE, fmt::format("cannot write {}: {}", path, std::generic_category().message(errno)));
  }
  const std::lock_guard lock(mutex_);
  path_ = path.empty() ? path : std::filesystem::absolute(path).string();
  seen_.clear();
  is_on_ = !path.empty();
}

void MissLog::add(std::span<const tw_argument> problem) {
  std::string key = describe(problem);
  std::unique_lock lock(mutex_);
  if (path_.empty() || seen_.size() >= kMostLoggedProblems || !seen_.insert(std::move(key)).second) return;
  const launch::Descriptor file = open_log(path_);
  lock.unlock();
  if (flock(file.get(), LOCK_EX) != 0) return;
  const off_t bytes = lseek(file.get(), 0, SEEK_END);
  if (bytes < 0 || static_cast<size_t>(bytes) > kMostLogBytes) return;
  std::string text(bytes, '\0');
  if (pread(file.get(), text.data(), text.size(), 0) != bytes) return;
  const std::string longer = with_problem(text, problem);
  const size_t kept = std::ranges::mismatch(text, longer).in1 - text.begin();
  if (pwrite(file.get(), longer.data() + kept, longer.size() - kept, static_cast<off_t>(kept)) > 0) {
    std::ignore = ftruncate(file.get(), std::ssize(longer));
  }
}

}  // namespace tw::deploy

#include "runner/toolchain/cache_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <vector>

#include "runner/launch/descriptor.h"

namespace tw::toolchain {
namespace {

constexpr int64_t kBlockBytes = 4096;
constexpr const char* kEntrySuffix = ".twbin";
constexpr std::string_view kDraftSuffix = ".XXXXXX";
constexpr int kOpenPlainly = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

int64_t blocks_of(int64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

bool is_ours(const struct stat& file) { return S_ISREG(file.st_mode) && file.st_uid == geteuid(); }

/// -1 for what is no file of ours alone.
int64_t private_size(const launch::Descriptor& descriptor) {
  struct stat file {};
  const bool is_private = fstat(descriptor.get(), &file) == 0 && is_ours(file) && (file.st_mode & 022) == 0;
  return is_private ? file.st_size : -1;
}

bool write_whole(const launch::Descriptor& file, const std::string& bytes) {
  return write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes);
}

void make_private_folders(const std::filesystem::path& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) == 0 || errno != ENOENT || !folder.has_relative_path()) return;
  make_private_folders(folder.parent_path());
  mkdir(folder.c_str(), S_IRWXU);
}

bool replace_file(const std::string& path, const std::string& contents) {
  std::string draft = path + std::string(kDraftSuffix);
  launch::Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.get() < 0) return false;
  // A network file system reports a full disk only on closing.
  if (write_whole(file, contents) && close(file.release()) == 0 && rename(draft.c_str(), path.c_str()) == 0)
    return true;
  unlink(draft.c_str());
  return false;
}

}  // namespace

std::string CacheFolder::get(const std::string& key) const {
  const launch::Descriptor file(open((folder_ / (key + kEntrySuffix)).c_str(), O_RDONLY | kOpenPlainly));
  const int64_t size = private_size(file);
  if (size <= 0 || size > max_bytes_) return {};
  std::string contents(size, '\0');
  if (read(file.get(), contents.data(), size) != size) return {};
  futimens(file.get(), nullptr);
  return contents;
}

// The tally is a file with one byte for each block of the entries. Appending to it needs no lock, and only when it
// passes the cap is the folder listed, which also corrects it.
void CacheFolder::put(const std::string& key, const std::string& contents) const {
  const int64_t blocks = blocks_of(std::ssize(contents));
  const int64_t most_blocks = max_bytes_ / kBlockBytes;
  if (blocks > most_blocks) return;
  make_private_folders(folder_);
  const launch::Descriptor tally(open((folder_ / fmt::format("{}.twtally", geteuid())).c_str(),
                                      O_WRONLY | O_APPEND | O_CREAT | kOpenPlainly, S_IRUSR | S_IWUSR));
  const int64_t before = private_size(tally);
  if (before < 0 || !replace_file(folder_ / (key + kEntrySuffix), contents)) return;
  const bool counted = write_whole(tally, std::string(blocks, '\0'));
  const int64_t after = private_size(tally);
  if (counted && before > 0 && after <= most_blocks) return;
  const int64_t left = trim();
  const int64_t added_meanwhile = std::max<int64_t>(private_size(tally) - after, 0);
  [[maybe_unused]] const int failed = ftruncate(tally.get(), left + added_meanwhile);
}

int64_t CacheFolder::trim() const {
  constexpr time_t kAbandonedSeconds = 3600;
  struct Entry {
    std::pair<time_t, int64_t> used;
    int64_t blocks;
    std::filesystem::path path;
  };
  std::vector<Entry> entries;
  int64_t total = 0;
  std::error_code failed;
  for (std::filesystem::directory_iterator item(folder_, failed), end; item != end; item.increment(failed)) {
    const std::string name = item->path().filename();
    if (name.find_first_not_of("0123456789abcdef") != kKeyLength) continue;
    const std::string suffix = name.substr(kKeyLength);
    const std::string draft = kEntrySuffix + std::string(kDraftSuffix);
    const bool is_draft = suffix.size() == draft.size() && suffix.starts_with(draft.substr(0, draft.find('X')));
    struct stat file {};
    if ((suffix != kEntrySuffix && !is_draft) || lstat(item->path().c_str(), &file) != 0 || !is_ours(file)) continue;
    if (!is_draft) {
      entries.push_back({{file.st_mtim.tv_sec, file.st_mtim.tv_nsec}, blocks_of(file.st_size), item->path()});
      total += entries.back().blocks;
    } else if (std::time(nullptr) - file.st_mtime > kAbandonedSeconds) {
      unlink(item->path().c_str());
    }
  }
  std::ranges::sort(entries, {}, &Entry::used);
  const int64_t goal = max_bytes_ / kBlockBytes * 9 / 10;
  for (size_t next = 0; total > goal; ++next) {
    unlink(entries[next].path.c_str());
    total -= entries[next].blocks;
  }
  return total;
}

}  // namespace tw::toolchain

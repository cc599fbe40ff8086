#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

namespace tw::toolchain {

/// This user's files by key, under a cap on their size; the least recently used go first. It takes no lock, so threads,
/// processes and machines may share it. Nothing here fails: an entry may be missing or, after a power cut, damaged.
class CacheFolder {
 public:
  static constexpr size_t kKeyLength = 32;  ///< In lower-case hexadecimal digits.

  CacheFolder(std::filesystem::path folder, int64_t max_bytes) : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  /// Empty if there is no such entry, or if another user could have written it.
  std::string get(const std::string& key) const;

  void put(const std::string& key, const std::string& contents) const;

 private:
  /// Deletes entries until they leave some room under the cap. Returns the blocks that remain.
  int64_t trim() const;

  std::filesystem::path folder_;
  int64_t max_bytes_;
};

}  // namespace tw::toolchain

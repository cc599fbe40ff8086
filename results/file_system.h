#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tw::results {

/// What SQLite may rely on where a file lies. docs/store.md gives the reasons.
struct FileSystem {
  bool local = false;  ///< Known to be this machine's own, so that all who open the file can share memory.
  /// If its locks are known not to reach other machines, what says so: "nfs with nolock".
  std::string unshared_locks;

  bool operator==(const FileSystem&) const = default;
};

/// Of a file, which need not exist yet. What cannot be told is not local.
FileSystem file_system_of(const std::filesystem::path& file);

/// Of a line of /proc/self/mountinfo.
FileSystem file_system_of_mount(const std::string& line);

}  // namespace tw::results

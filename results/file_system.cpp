#include "results/file_system.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

namespace tw::results {
namespace {

constexpr std::array kLocalTypes = {"bcachefs", "btrfs", "ext2",     "ext3",   "ext4",  "f2fs", "jfs",
                                    "overlay",  "ramfs", "reiserfs", "rootfs", "tmpfs", "xfs",  "zfs"};

// From nfs(5), mount.cifs(8) and mount.lustre(8).
constexpr std::array kUnsharedLockOptions = {"nolock", "local_lock=all", "local_lock=posix", "nobrl", "localflock"};

/// What follows `start` in the first line of a file that begins so; else empty.
std::string rest_of_line(const std::string& path, const std::string& start) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return {};
}

/// Closing any other kind of descriptor would drop the locks that SQLite holds on the file in this process.
class PathDescriptor {
 public:
  explicit PathDescriptor(const std::filesystem::path& path) : number_(open(path.c_str(), O_PATH | O_CLOEXEC)) {}
  ~PathDescriptor() {
    if (number_ >= 0) close(number_);
  }
  PathDescriptor(const PathDescriptor&) = delete;
  PathDescriptor& operator=(const PathDescriptor&) = delete;

  /// Empty if there is no such file.
  std::string mount_id() const { return rest_of_line(fmt::format("/proc/self/fdinfo/{}", number_), "mnt_id:\t"); }

 private:
  int number_;
};

}  // namespace

FileSystem file_system_of_mount(const std::string& line) {
  const size_t separator = line.find(" - ");
  if (separator == std::string::npos) return {};
  std::string type;
  std::istringstream(line.substr(separator + 3)) >> type;
  if (std::ranges::count(kLocalTypes, type) > 0) return {.local = true};
  if (type == "fuse.sshfs") return {.unshared_locks = type};
  const std::string options = fmt::format(",{},", line.substr(line.rfind(' ') + 1));
  for (const char* option : kUnsharedLockOptions) {
    if (options.find(fmt::format(",{},", option)) != std::string::npos) {
      return {.unshared_locks = fmt::format("{} with {}", type, option)};
    }
  }
  return {};
}

FileSystem file_system_of(const std::filesystem::path& file) {
  std::error_code unreadable;
  const std::filesystem::path real = weakly_canonical(absolute(file, unreadable), unreadable);
  const std::string folder = PathDescriptor(real.parent_path()).mount_id();
  const std::string own = PathDescriptor(real).mount_id();
  if (folder.empty()) return {};
  FileSystem found = file_system_of_mount(rest_of_line("/proc/self/mountinfo", (own.empty() ? folder : own) + " "));
  // A file that is mounted alone, as into a container, has other files beside it for others who open it.
  if (!own.empty() && own != folder) found.local = false;
  return found;
}

}  // namespace tw::results

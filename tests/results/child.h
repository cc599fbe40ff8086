#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <system_error>

namespace tw::results {

/// A forked process that says lines to its parent. What it throws is its last line. The parent may have no store open
/// when it forks: SQLite would believe that the child holds the parent's locks.
class Child {
 public:
  using Say = std::function<void(const std::string&)>;

  explicit Child(const std::function<void(const Say&)>& body) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0 || (pid_ = fork()) < 0) throw std::system_error(errno, std::generic_category());
    if (pid_ == 0) {
      const Say say = [&](const std::string& line) {
        if (write(ends[1], (line + "\n").data(), line.size() + 1) < 0) _exit(1);
      };
      try {
        body(say);
      } catch (const std::exception& error) {
        say(error.what());
      }
      _exit(0);
    }
    close(ends[1]);
    from_ = ends[0];
  }
  ~Child() {
    kill();
    waitpid(pid_, nullptr, 0);
    close(from_);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  void kill() const { ::kill(pid_, SIGKILL); }

  /// Nothing once the child has ended.
  std::optional<std::string> line() const {
    std::string text;
    for (char letter = 0; read(from_, &letter, 1) == 1; text += letter) {
      if (letter == '\n') return text;
    }
    return std::nullopt;
  }

 private:
  pid_t pid_ = 0;
  int from_ = -1;
};

}  // namespace tw::results

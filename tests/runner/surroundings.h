#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <thread>
#include <vector>

// The environment, the files and the processes around a test.
namespace tw::test {

/// Sets an environment variable while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  const char* name_;
  std::optional<std::string> old_;
};

inline std::string beside_this_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

/// The parent of a process; nothing if it has ended.
inline std::optional<pid_t> parent_of(pid_t process) {
  std::string line;
  if (!std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), line)) return std::nullopt;
  const std::string state_and_parent = line.substr(line.rfind(')') + 2);
  if (state_and_parent[0] == 'Z') return std::nullopt;
  return std::stoi(state_and_parent.substr(2));
}

inline std::vector<pid_t> children_of(pid_t parent = getpid()) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto process = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (process > 0 && parent_of(process) == parent) children.push_back(process);
  }
  return children;
}

/// Whether `condition` comes true within 20 s.
bool eventually(auto condition) {
  for (int tries = 0; tries < 4000; ++tries) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

}  // namespace tw::test

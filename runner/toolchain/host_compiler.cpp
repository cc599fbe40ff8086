#include "runner/toolchain/host_compiler.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "compiler/source/error.h"
#include "runner/launch/descriptor.h"
#include "runner/toolchain/child_process.h"
#include "runner/toolchain/temporary_folder.h"

namespace tw::toolchain {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kMaxLogBytes = 8192;

constexpr const char* kMakeRoom = "make room there, or set TMPDIR to another folder";

/// The compiler, or a program that it ran, was ended from outside.
class Killed : public BuildFailure {
 public:
  using BuildFailure::BuildFailure;
};

bool mentions(const std::string& text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return text.find(phrase) != std::string::npos; });
}

/// Runs a program to its end and returns the start of what it printed. Throws BuildFailure if it fails or is late.
std::string run_to_end(Command command, double seconds, const Interruption& interruption) {
  const std::string& program = command.arguments[0];
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw Error({}, fmt::format("cannot start '{}': {}", program, std::strerror(errno)));
  }
  const launch::Descriptor reader(ends[0]);
  launch::Descriptor writer(ends[1]);
  command.descriptors = {writer.get(), writer.get()};
  command.environment.emplace_back("LC_ALL=C");
  command.interruption = interruption;
  ChildProcess child(command);
  writer = {};

  const Deadline deadline = deadline_in(seconds);
  const auto late = [&] { return BuildFailure(fmt::format("{} did not finish in {} s", program, seconds)); };
  std::string log;
  for (std::array<char, 4096> chunk{};;) {
    if (!await_input(reader.get(), deadline, interruption)) throw late();
    const ssize_t count = read(reader.get(), chunk.data(), chunk.size());
    if (count <= 0) break;
    if (log.size() < kMaxLogBytes) {
      log.append(chunk.data(), count);
    } else if (Deadline::clock::now() >= deadline) {
      throw late();
    }
  }
  const std::string failure = child.finish(std::max(deadline, deadline_in(1)));
  interruption.throw_if_requested();
  if (failure.empty()) return log;
  const std::string report = fmt::format("{} ended with {}\n{}", program, failure, log);
  // How a shell, GCC, its linker and Clang report a child's SIGKILL.
  if (child.killed_from_outside() ||
      mentions(report, {"exit status 137", "Killed signal", "signal 9 [Killed]", "command: Killed"})) {
    throw Killed(report);
  }
  throw BuildFailure(report);
}

/// The file that the shell would run for a word; empty if there is none.
std::string find_program(const std::string& word) {
  if (word.find('/') != std::string::npos) return word;
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string file = std::filesystem::path(folder) / word;
    if (access(file.c_str(), X_OK) == 0) return file;
  }
  return {};
}

Words flags_for(const Target& target) {
  Words flags = {"-std=c++17", "-O2",  "-ffp-contract=fast", "-fno-math-errno", "-fno-strict-aliasing", "-fPIC",
                 "-shared",    "-pipe"};
  for (std::string feature : cpu_features(target)) {
    std::erase(feature, '_');
    flags.push_back("-m" + feature);
  }
  if (target.vector_bytes == 64) flags.emplace_back("-mprefer-vector-width=512");
  // Reading libstdc++'s symbols would be most of the link's time. libgcc is for conversions that the CPU lacks.
  flags.insert(flags.end(), {"-fno-exceptions", "-nodefaultlibs", "-lm", "-lc", "-lgcc"});
  return flags;
}

class HostCompiler final : public Toolchain {
 public:
  HostCompiler(Words command, const Target& target, double seconds, Interruption interruption)
      : command_(std::move(command)), flags_(flags_for(target)), seconds_(seconds), interruption_(interruption) {
    Words query = command_;
    query.emplace_back("--version");
    const std::string answer = run_to_end({.arguments = query}, seconds_, interruption_);
    version_ = answer.substr(0, answer.find('\n'));
  }

  std::string identity() const override {
    Words words = {version_};
    words.insert(words.end(), command_.begin() + 1, command_.end());
    words.insert(words.end(), flags_.begin(), flags_.end());
    return fmt::format("{}", fmt::join(words, " "));
  }

  std::string fingerprint() const override {
    utsname host{};
    uname(&host);
    Words parts = {identity(), host.machine, gnu_get_libc_version()};
    for (const std::string& word : command_) {
      parts.push_back(stamp_of(find_program(word)));
      if (word.ends_with("=native")) parts.emplace_back(host.nodename);
    }
    return fmt::format("{}", fmt::join(parts, "\n"));
  }

  Binary build(const std::string& source) const override {
    try {
      return build_once(source);
    } catch (const Killed&) {
      return build_once(source);  // Another process may have been the one that used up the memory.
    }
  }

 private:
  Binary build_once(const std::string& source) const {
    const TemporaryFolder folder;
    const std::string source_path = folder.path() + "/kernel.cpp";
    const std::string image_path = folder.path() + "/kernel.so";
    if (!(std::ofstream(source_path) << source << std::flush)) {
      throw Error({}, fmt::format("cannot write {}: {}", source_path, std::strerror(errno)), kMakeRoom);
    }

    // The compiler's own temporary files go in the folder too, so that none outlives a compiler that we kill.
    Command command{.arguments = command_, .environment = {"TMPDIR=" + folder.path()}};
    command.arguments.insert(command.arguments.end(), {source_path, "-o", image_path});
    command.arguments.insert(command.arguments.end(), flags_.begin(), flags_.end());
    if (has_line_directives(source)) command.arguments.emplace_back("-g");
    const Deadline start = Deadline::clock::now();
    Binary binary;
    try {
      binary.log = run_to_end(command, seconds_, interruption_);
    } catch (const BuildFailure& failure) {
      if (!mentions(failure.what(), {"No space left on device", "Disk quota exceeded"})) throw;
      throw Error({}, fmt::format("the disk of {} is full: {}", folder.path(), failure.what()), kMakeRoom);
    }
    binary.seconds = seconds_since(start);

    std::ifstream image(image_path, std::ios::binary);
    binary.image.assign(std::istreambuf_iterator<char>(image), {});
    if (binary.image.empty()) {
      throw Error({}, fmt::format("'{}' made no shared object", command_[0]), "set CXX to g++ or clang++");
    }
    return binary;
  }

  Words command_;
  Words flags_;
  double seconds_;
  Interruption interruption_;
  std::string version_;
};

/// $CXX may hold several words, as in "ccache g++", or be one path with spaces in it.
std::vector<Words> commands_to_try() {
  const char* variable = std::getenv("CXX");
  const std::string chosen = variable != nullptr ? variable : "";
  if (chosen.find('/') != std::string::npos && access(chosen.c_str(), X_OK) == 0) return {Words{chosen}};
  std::istringstream text(chosen);
  const Words words{std::istream_iterator<std::string>(text), {}};
  if (!words.empty()) return {words};
  return {Words{"c++"}, Words{"g++"}, Words{"clang++"}};
}

}  // namespace

std::vector<std::string> cpu_features(const Target& target) {
  if (target.vector_bytes == 64) return {"avx512f", "avx512bw", "avx512dq", "avx512vl", "fma", "f16c"};
  return target.vector_bytes == 32 ? Words{"avx2", "fma", "f16c"} : Words();
}

std::unique_ptr<Toolchain> open_host_compiler(const Target& target, double seconds, Interruption interruption) {
  Words causes;
  for (const Words& command : commands_to_try()) {
    try {
      return std::make_unique<HostCompiler>(command, target, seconds, interruption);
    } catch (const Error& error) {
      causes.push_back(error.cause());
    } catch (const BuildFailure& failure) {
      const std::string_view message = failure.what();
      causes.emplace_back(message.substr(0, message.find('\n')));
    }
  }
  throw Error({}, fmt::format("no C++ compiler for CPU kernels: {}", fmt::join(causes, "; ")),
              "install g++ or clang++, or name one in CXX");
}

}  // namespace tw::toolchain

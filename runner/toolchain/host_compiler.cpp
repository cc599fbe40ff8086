#include "runner/toolchain/host_compiler.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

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

namespace tw::toolchain {
namespace {

using Words = std::vector<std::string>;

constexpr size_t kMaxLogBytes = 8192;

class TemporaryFolder {
 public:
  TemporaryFolder() {
    const char* chosen = std::getenv("TMPDIR");
    const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    path_ = std::filesystem::absolute(parent) / "tilewright-XXXXXX";
    if (mkdtemp(path_.data()) == nullptr) {
      throw Error({}, fmt::format("cannot make a temporary folder in {}: {}", parent, std::strerror(errno)),
                  "set TMPDIR to a folder that you can write in");
    }
  }
  ~TemporaryFolder() {
    // A compiler that was just killed may add one last file while the folder is being emptied.
    std::error_code failed;
    std::filesystem::remove_all(path_, failed);
    if (failed) std::filesystem::remove_all(path_, failed);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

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
  ChildProcess child(command);
  writer = {};

  const Deadline deadline = deadline_in(seconds);
  std::string log;
  for (std::array<char, 4096> chunk{};;) {
    if (!await_input(reader.get(), deadline, interruption)) {
      throw BuildFailure(fmt::format("{} did not finish in {} s", program, seconds));
    }
    const ssize_t count = read(reader.get(), chunk.data(), chunk.size());
    if (count <= 0) break;
    if (log.size() < kMaxLogBytes) log.append(chunk.data(), count);
  }
  const std::string failure = child.finish(deadline_in(seconds));
  if (!failure.empty()) throw BuildFailure(fmt::format("{} ended with {}\n{}", program, failure, log));
  return log;
}

Words flags_for(const Target& target) {
  Words flags = {"-std=c++17", "-O2",  "-ffp-contract=fast", "-fno-math-errno", "-fno-strict-aliasing", "-fPIC",
                 "-shared",    "-pipe"};
  if (target.vector_bytes == 64) {
    flags.insert(flags.end(), {"-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mfma", "-mf16c",
                               "-mprefer-vector-width=512"});
  } else if (target.vector_bytes == 32) {
    flags.insert(flags.end(), {"-mavx2", "-mfma", "-mf16c"});
  }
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

  Binary build(const std::string& source) const override {
    const TemporaryFolder folder;
    const std::string source_path = folder.path() + "/kernel.cpp";
    const std::string image_path = folder.path() + "/kernel.so";
    if (!(std::ofstream(source_path) << source << std::flush)) {
      throw Error({}, fmt::format("cannot write {}: {}", source_path, std::strerror(errno)));
    }

    // The compiler's own temporary files go in the folder too, so that none outlives a compiler that we kill.
    Command command{.arguments = command_, .environment = {"TMPDIR=" + folder.path()}};
    command.arguments.insert(command.arguments.end(), {source_path, "-o", image_path});
    command.arguments.insert(command.arguments.end(), flags_.begin(), flags_.end());
    if (has_line_directives(source)) command.arguments.emplace_back("-g");
    const Deadline start = Deadline::clock::now();
    Binary binary{.log = run_to_end(command, seconds_, interruption_), .seconds = seconds_since(start)};

    std::ifstream image(image_path, std::ios::binary);
    binary.image.assign(std::istreambuf_iterator<char>(image), {});
    if (binary.image.empty()) {
      throw Error({}, fmt::format("'{}' made no shared object", command_[0]), "set CXX to g++ or clang++");
    }
    return binary;
  }

 private:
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

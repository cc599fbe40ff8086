#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "compiler/passes/pass.h"
#include "compiler/source/error.h"

namespace tw::passes {

/// A file that was asked for cannot be written. That is no fault of the config.
class DumpFailure : public Error {
 public:
  using Error::Error;
};

/// Writes a file, and makes its folder if need be. Throws DumpFailure.
void write_dump(const std::filesystem::path& file, const std::string& text);

/// The file that IR debug info points into.
inline constexpr std::string_view kLoweredIrFile = "lowered.ir";

/// Removes the IR that an earlier compilation wrote there, which would be taken for this one's.
void remove_dumps(const std::filesystem::path& folder);

/// Writes the IR to `00_input.ir`, and after each pass to `01_NAME.ir` and so on, in place of an earlier dump's files.
class DumpIr final : public Instrument {
 public:
  explicit DumpIr(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void before_passes(const ir::Module& module) override;
  void after_pass(std::string_view name, const ir::Module& module) override;

 private:
  std::filesystem::path folder_;
  int number_ = 0;
};

/// Throws std::logic_error, which names the pass, once the IR is not valid.
class VerifyIr final : public Instrument {
 public:
  void before_passes(const ir::Module& module) override { after_pass("reading the kernel", module); }
  void after_pass(std::string_view name, const ir::Module& module) override;
};

struct PassTime {
  std::string name;
  double seconds = 0;
};

/// As the first instrument, it times each pass without the other instruments' work.
class TimePasses final : public Instrument {
 public:
  void before_pass(std::string_view /*name*/) override { start_ = std::chrono::steady_clock::now(); }
  void after_pass(std::string_view name, const ir::Module& module) override;

  const std::vector<PassTime>& times() const { return times_; }

 private:
  std::chrono::steady_clock::time_point start_;
  std::vector<PassTime> times_;
};

}  // namespace tw::passes

#include "compiler/passes/instruments.h"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <stdexcept>

#include "compiler/tile/printer.h"
#include "compiler/tile/verifier.h"

namespace tw::passes {
namespace {

bool is_numbered_dump(const std::string& name) {
  return name.find_first_not_of("0123456789") == 2 && name[2] == '_' && name.ends_with(".ir");
}

}  // namespace

void write_dump(const std::filesystem::path& file, const std::string& text) {
  std::error_code failure;
  if (file.has_parent_path()) std::filesystem::create_directories(file.parent_path(), failure);
  if (!failure && !(std::ofstream(file, std::ios::binary) << text << std::flush)) {
    failure = {errno, std::generic_category()};
  }
  if (failure) {
    throw DumpFailure({}, fmt::format("cannot write {}: {}", file.string(), failure.message()),
                      "set the pass config tl.dump_ir_path to a folder that you can write in");
  }
}

void remove_dumps(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (is_numbered_dump(name) || name == kLoweredIrFile) std::filesystem::remove(entry.path(), ignored);
  }
}

void DumpIr::before_passes(const ir::Module& module) {
  remove_dumps(folder_);
  number_ = 0;
  after_pass("input", module);
}

void DumpIr::after_pass(std::string_view name, const ir::Module& module) {
  write_dump(folder_ / fmt::format("{:02}_{}.ir", number_++, name), tile::to_text(module));
}

void VerifyIr::after_pass(std::string_view name, const ir::Module& module) {
  try {
    tile::verify(module);
  } catch (const std::logic_error& fault) {
    throw std::logic_error(fmt::format("after {}: {}", name, fault.what()));
  }
}

void TimePasses::after_pass(std::string_view name, const ir::Module& /*module*/) {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  times_.push_back({std::string(name), elapsed.count()});
}

}  // namespace tw::passes

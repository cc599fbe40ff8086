#include "compiler/language/stored_kernel.h"

#include <fmt/core.h>

#include "compiler/language/pass_configs.h"
#include "compiler/serial/ir_file.h"
#include "compiler/source/error.h"
#include "compiler/tile/kernel_rules.h"

namespace tw::language {

bool StoredKernel::is_meant(const SourceFile& file) {
  const size_t first = file.text.find_first_not_of(" \t\r\n");
  return file.path.ends_with(".json") || (first != std::string::npos && file.text[first] == '{');
}

std::string StoredKernel::text_of(const TracedKernel& kernel, const std::filesystem::path& folder) {
  serial::IrFile contents{kernel.module, kernel.pass_configs};
  std::erase_if(contents.pass_configs, [](const auto& config) { return only_inspects(config.first); });
  return serial::write_ir(contents, folder);
}

StoredKernel::StoredKernel(std::shared_ptr<const SourceFile> file, const std::string& wanted, const Arguments& globals)
    : file_(std::move(file)) {
  serial::IrFile stored = serial::read_ir(file_, tile::verify_kernel);
  traced_.module = tile::without_blocks(std::move(stored.module));
  if (!traced_.module.functions.front().sizes.empty()) {
    throw Error(make_span(file_, 1, 1), "IR with run-time sizes cannot be read back");
  }
  traced_.pass_configs = std::move(stored.pass_configs);
  for (const auto& [key, value] : traced_.pass_configs) require_pass_config_type(key, value, make_span(file_, 1, 1));
  traced_.source = file_->text;
  if (!wanted.empty() && wanted != name()) {
    throw Error({}, fmt::format("{} has no kernel '{}'", path(), wanted), "it holds " + name());
  }
  if (!globals.empty()) {
    throw Error({}, fmt::format("{} holds IR, which has no global '{}'", path(), globals.begin()->first));
  }
}

TracedKernel StoredKernel::trace(const Arguments& arguments) const {
  TracedKernel traced = traced_;
  for (const auto& [name, literal] : arguments) {
    if (name != kPassConfigs) {
      throw Error({}, fmt::format("{} holds IR, which has no argument '{}'", path(), name),
                  "its sizes and config were fixed when it was written");
    }
    const auto* configs = std::get_if<python::Literal::Dict>(&literal.value);
    if (configs == nullptr) throw Error({}, "expected a dict for pass_configs, not " + repr(literal));
    for (const auto& [key, value] : *configs) {
      require_pass_config_type(key, value, {});
      traced.pass_configs[key] = value;
    }
  }
  return traced;
}

}  // namespace tw::language

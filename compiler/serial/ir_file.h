#pragma once

#include <filesystem>
#include <string>

#include "compiler/ir/stmt.h"
#include "compiler/python/literal.h"

// IR of either dialect as JSON. docs/ir.md describes the format.
namespace tw::serial {

inline constexpr std::string_view kFormat = "tilewright.ir";
inline constexpr int kVersion = 1;

struct IrFile {
  ir::Module module;
  python::Arguments pass_configs;
};

/// The text of a file in `folder`, from which its relative source paths lead. Throws Error if it would be too large to
/// read back.
std::string write_ir(const IrFile& contents, const std::filesystem::path& folder = {});

/// Throws Error, with the line in `file`, if it is damaged, past a limit or of a later version, or if `verify` throws
/// ir::InvalidIr for it. `verify` must make the common checks at least; by default it is `tile::verify`.
IrFile read_ir(const std::shared_ptr<const SourceFile>& file, void (*verify)(const ir::Module&) = nullptr);

/// Whether the file names the format, which tells it from a job even if it is damaged.
bool claims_to_be_ir(const SourceFile& file);

}  // namespace tw::serial

#pragma once

#include <filesystem>

#include "compiler/language/kernel.h"

namespace tw::language {

/// A kernel that was saved as IR, with its problem and config built in.
class StoredKernel {
 public:
  /// Whether a file is JSON, by its name or its first character, and so no Python.
  static bool is_meant(const SourceFile& file);

  /// The file for a kernel. The pass configs that only inspect one compilation are left out.
  static std::string text_of(const TracedKernel& kernel, const std::filesystem::path& folder = {});

  /// `wanted` is the function that the user named, if any. Throws Error.
  StoredKernel(std::shared_ptr<const SourceFile> file, const std::string& wanted, const Arguments& globals);

  const std::string& path() const { return file_->path; }
  const std::string& text() const { return file_->text; }
  const std::string& name() const { return traced_.module.functions.front().name; }
  /// Throws Error for any argument but "pass_configs".
  TracedKernel trace(const Arguments& arguments) const;

 private:
  std::shared_ptr<const SourceFile> file_;
  TracedKernel traced_;
};

}  // namespace tw::language

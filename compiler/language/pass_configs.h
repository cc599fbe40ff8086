#pragma once

#include <string>

#include "compiler/python/literal.h"
#include "compiler/source/span.h"

// The registry of pass configs: their keys, types and defaults.
namespace tw::language {

/// The reserved argument that carries pass configs, as a dict. They are merged over the kernel's own.
inline constexpr const char* kPassConfigs = "pass_configs";

inline constexpr const char* kEnableDumpIr = "tl.enable_dump_ir";
inline constexpr const char* kDumpIrPath = "tl.dump_ir_path";
inline constexpr const char* kDisableOutOfBoundWarning = "tl.disable_out_of_bound_warning";
inline constexpr const char* kDumpIrSubfolder = "tw.dump_ir_subfolder";
/// Set by the tuner, and by no job or flag.
inline constexpr const char* kCandidateFolder = "tw.candidate_folder";
inline constexpr const char* kTimePasses = "tw.time_passes";
inline constexpr const char* kVerifyPasses = "tw.verify_passes";
inline constexpr const char* kDebugInfo = "tw.debug_info";
inline constexpr const char* kAllowSpills = "tw.allow_spills";

/// Throws Error at `place` unless the key is registered.
void require_registered_pass_config(const std::string& key, const Span& place);

/// Throws Error at `place` if the key is registered and takes no such value.
void require_pass_config_type(const std::string& key, const python::Literal& value, const Span& place);

bool takes_bool(const std::string& key);
bool takes_text(const std::string& key);

/// Whether a dump's path starts with the `~` that stands for the home folder.
inline bool starts_at_home(const std::string& path) { return path == "~" || path.starts_with("~/"); }

/// Whether the key only asks to see into the compiler, and so leaves what a kernel does, and how fast, as it is.
bool only_inspects(const std::string& key);

// The value of a registered key in configs that have been checked, or else its default.
bool flag_of(const python::Arguments& configs, const std::string& key);
std::string text_of(const python::Arguments& configs, const std::string& key);

}  // namespace tw::language

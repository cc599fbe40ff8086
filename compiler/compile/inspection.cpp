#include "compiler/compile/inspection.h"

#include <cstdlib>

#include "compiler/ir/relocate.h"
#include "compiler/language/pass_configs.h"
#include "compiler/passes/out_of_bounds.h"
#include "compiler/tile/printer.h"

namespace tw {
namespace {

using language::flag_of;
using language::text_of;

bool always_verifies() {
  const char* setting = std::getenv("TILEWRIGHT_VERIFY_PASSES");
  return setting != nullptr && std::string_view(setting) == "1";
}

std::filesystem::path dump_folder(const python::Arguments& configs) {
  std::string path = text_of(configs, language::kDumpIrPath);
  // A shell leaves the tilde in `--pass-config KEY=~/x` as it is.
  if (const char* home = std::getenv("HOME"); home != nullptr && language::starts_at_home(path))
    path.replace(0, 1, home);
  std::filesystem::path folder = path.empty() ? "." : path;
  for (const char* key : {language::kDumpIrSubfolder, language::kCandidateFolder}) {
    if (const std::string part = text_of(configs, key); !part.empty()) folder /= part;
  }
  return folder;
}

struct WithFindings {
  Findings findings;
};

/// Is caught as a `Failure`.
template <class Failure>
struct Inspected : Failure, WithFindings {
  Inspected(const Failure& failure, Findings found) : Failure(failure), WithFindings{std::move(found)} {}
};

}  // namespace

Findings findings_of(const std::exception& failure) {
  const auto* carrier = dynamic_cast<const WithFindings*>(&failure);
  return carrier ? carrier->findings : Findings();
}

Inspection::Inspection(const python::Arguments& pass_configs)
    : folder_(dump_folder(pass_configs)),
      debug_info_(text_of(pass_configs, language::kDebugInfo)),
      warns_(!flag_of(pass_configs, language::kDisableOutOfBoundWarning)) {
  if (flag_of(pass_configs, language::kTimePasses)) timer_.emplace();
  if (flag_of(pass_configs, language::kEnableDumpIr)) dump_.emplace(folder_);
  if (flag_of(pass_configs, language::kVerifyPasses) || always_verifies()) verifier_.emplace();
}

std::vector<passes::Instrument*> Inspection::instruments(const std::vector<passes::Instrument*>& more) {
  std::vector<passes::Instrument*> all;
  if (timer_) all.push_back(&*timer_);
  if (dump_) all.push_back(&*dump_);  // Before the verifier, so that what it refuses can be read.
  if (verifier_) all.push_back(&*verifier_);
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

ir::Module Inspection::lowered(const ir::Module& traced, const std::vector<passes::Pass>& list,
                               const passes::Context& context, const std::vector<passes::Instrument*>& more) {
  if (debug_info_ == "ir") passes::remove_dumps(folder_);
  const auto so_far = [&] {
    Findings found = findings(traced);
    if (!dump_) found.folder.clear();
    return found;
  };
  try {
    return located(run_passes(traced, list, context, instruments(more)));
  } catch (const passes::DumpFailure&) {
    throw;
  } catch (const Unfit& unfit) {
    throw Inspected(unfit, so_far());
  } catch (const Error& error) {
    throw Inspected(error, so_far());
  } catch (const std::logic_error& fault) {
    throw Inspected(fault, so_far());
  }
}

ir::Module Inspection::located(ir::Module lowered) const {
  if (debug_info_ != "ir") return lowered;
  const std::filesystem::path file = folder_ / passes::kLoweredIrFile;
  const ir::Listing listing = tile::to_listing(lowered);
  passes::write_dump(file, listing.text);
  return relocate(std::move(lowered), listing, file);
}

Findings Inspection::findings(const ir::Module& traced) const {
  Findings found;
  if (warns_) found.warnings = passes::find_out_of_bounds(traced);
  if (timer_) found.pass_times = timer_->times();
  if (dump_ || debug_info_ == "ir") found.folder = folder_;
  return found;
}

}  // namespace tw

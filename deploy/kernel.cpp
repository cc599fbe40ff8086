#include "deploy/kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "deploy/explanations.h"
#include "deploy/refusal.h"

namespace tw::deploy {
namespace {

/// Nothing for the CPU.
std::optional<int> parse_gpu(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name == "cpu") return std::nullopt;
  int ordinal = 0;
  const bool is_numbered = name.starts_with(kPrefix) && name.size() > kPrefix.size() &&
                           std::from_chars(name.begin() + kPrefix.size(), name.end(), ordinal).ptr == name.end();
  if (name == "cuda" || is_numbered) return ordinal;
  throw Refusal(TW_BAD_ARGUMENT, fmt::format("unknown device '{}'; the devices are cpu, cuda and cuda:N", name));
}

}  // namespace

Kernel::Kernel(Request request, const std::string& device, const Contents& contents, Readers& readers)
    : request_(std::move(request)), readers_(readers) {
  const auto is_of_a_gpu = [&](const Table& table) {
    return table.origin.threads == 0 && request_.means(table.origin) &&
           (request_.model.empty() || request_.model == table.origin.device);
  };
  if (!device.empty() && device != "auto") {
    gpu_ = parse_gpu(device);
  } else if (std::ranges::any_of(contents.tables, is_of_a_gpu)) {
    gpu_ = 0;
    try {
      if (request_.model.empty()) processor();
    } catch (const Refusal&) {
      gpu_.reset();
    }
  }
  if (request_.model.empty()) processor();
}

Processor& Kernel::processor() {
  if (!processor_) processor_ = gpu_ ? open_gpu(*gpu_) : open_cpu();
  return *processor_;
}

std::unique_ptr<const Binding> Kernel::bind(std::shared_ptr<const Contents> contents, Keepsakes& keepsakes) {
  return std::make_unique<Binding>(std::move(contents), request_, request_.model.empty() ? processor_.get() : nullptr,
                                   keepsakes);
}

std::unique_ptr<const Binding> Kernel::publish(std::unique_ptr<const Binding> binding) {
  binding_ = binding.get();
  return std::exchange(owned_, std::move(binding));
}

void Kernel::log_miss(const Binding& binding, Problem problem) const {
  if (misses_.is_on() && (binding.sources.empty() || binding.sources.front().shelf.is_tunable(problem)))
    misses_.add(problem);
}

tw_status Kernel::look_up(Problem problem, tw_answer& answer, std::string& message) const {
  const Readers::Visit visit(readers_);
  const Binding& binding = *binding_;
  Row row;
  const auto find = [&](bool is_foreign, tw_match match) -> const Binding::Source* {
    for (const Binding::Source& source : binding.sources) {
      if ((source.status == TW_OTHER_DEVICE) != is_foreign || source.shelf.place(problem, row) != nullptr) continue;
      const Found found = match == TW_EXACT ? source.shelf.exact(row) : source.shelf.nearest(row);
      if (!found) continue;
      source.shelf.answer(found, match, answer);
      return &source;
    }
    return nullptr;
  };
  const Binding::Source* source = find(false, TW_EXACT);
  if (source != nullptr && source->status == TW_OK) return TW_OK;
  if (source == nullptr) source = find(false, TW_NEAREST);
  if (source == nullptr) source = find(true, TW_EXACT);
  if (source == nullptr) source = find(true, TW_NEAREST);
  log_miss(binding, problem);
  if (source != nullptr && source->status == TW_OK) return TW_OK;
  message = source != nullptr ? explain_status(binding, *source) : explain_miss(binding, request_, problem);
  return source != nullptr ? source->status : TW_MISS;
}

Kernel::Selection Kernel::select(Tensors tensors, Problem problem, Row& row, tw_answer& answer) {
  const Readers::Visit visit(readers_);
  const Binding& binding = *binding_;
  for (const Binding::Source& source : binding.sources) {
    const Shelf& shelf = source.shelf;
    if (!shelf.place(tensors, problem, row)) continue;
    Found found = shelf.exact(row);
    const bool is_exact = found && found.program >= 0;
    if (!is_exact) found = shelf.ranged(row);
    if (!found) continue;
    if (source.status != TW_OK) {
      log_miss(binding, shelf.problem_of(row));
      throw Refusal(source.status, explain_status(binding, source));
    }
    shelf.answer(found, is_exact ? TW_EXACT : TW_NEAREST, answer);
    return {&launcher_of(binding, source, found.program), shelf.table().origin.threads};
  }
  refuse_launch(binding, tensors, problem);
}

void Kernel::refuse_launch(const Binding& binding, Tensors tensors, Problem problem) const {
  if (!binding.contents->bundle)
    throw Refusal(TW_UNSUPPORTED, "a store holds no binaries; tune export writes a bundle");
  for (const Binding::Source& source : binding.sources) {
    Row row;
    if (!source.shelf.place(tensors, problem, row)) continue;
    const std::vector<tw_argument> missed = source.shelf.problem_of(row);
    log_miss(binding, missed);
    const bool has_ranges = std::ranges::any_of(source.shelf.table().columns, &Table::Column::is_ranged);
    throw Refusal(TW_MISS, fmt::format("the bundle has no binary for {}; {}", deploy::describe(missed),
                                       has_ranges ? "none with dynamic sizes serves it, so tune that problem"
                                                  : "tune that problem, or name a size as dynamic"));
  }
  throw refusal_of_tensors(binding, request_, tensors, problem);
}

Launcher& Kernel::launcher_of(const Binding& binding, const Binding::Source& source, size_t program) {
  if (Launcher* known = source.launchers[program].load(std::memory_order_acquire)) return *known;
  const Bundle& bundle = *binding.contents->bundle;
  const std::lock_guard lock(loading_);
  const std::pair key(bundle.checksum(program), source.shelf.names());
  auto held = launchers_.find(key);
  if (held == launchers_.end())
    held = launchers_.try_emplace(key, parse_program(bundle.program(program)), source.shelf.names()).first;
  source.launchers[program].store(&held->second, std::memory_order_release);
  return held->second;
}

void Kernel::load(Launcher& launcher, void* stream) {
  if (launcher.is_loaded()) return;
  const std::lock_guard lock(loading_);
  launcher.load(processor(), stream);
}

void Kernel::launch(Tensors tensors, Problem problem, void* stream) {
  Row row;
  tw_answer unused;
  const auto [launcher, threads] = select(tensors, problem, row, unused);
  load(*launcher, stream);
  launcher->launch(row.data(), tensors, threads, stream);
}

size_t Kernel::describe(Tensors tensors, Problem problem, tw_tensor_form* forms, tw_answer& answer) {
  Row row;
  return select(tensors, problem, row, answer).launcher->describe(row.data(), forms);
}

void Kernel::prepare() {
  const Readers::Visit visit(readers_);
  const Binding& binding = *binding_;
  if (binding.sources.empty() || !binding.contents->bundle) refuse_launch(binding, {}, {});
  const Binding::Source& first = binding.sources.front();
  if (first.status != TW_OK) throw Refusal(first.status, explain_status(binding, first));
  for (const Binding::Source& source : binding.sources) {
    for (const Table::Choice& choice : source.shelf.table().choices) {
      if (source.status == TW_OK && choice.program >= 0) load(launcher_of(binding, source, choice.program), nullptr);
    }
  }
}

}  // namespace tw::deploy

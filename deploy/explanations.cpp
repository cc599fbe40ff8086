#include "deploy/explanations.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "deploy/tensor_types.h"

namespace tw::deploy {
namespace {

std::string signature_text(const Shelf& shelf, const Table::Signature& signature) {
  std::vector<std::string> tensors;
  for (const Table::Signature::Tensor& tensor : signature.tensors) {
    std::vector<std::string> axes;
    for (const int column : tensor.axes) axes.push_back(column < 0 ? "_" : shelf.names()[column]);
    tensors.push_back(fmt::format("{}: {}[{}]", tensor.name, tensor.dtype, fmt::join(axes, ", ")));
  }
  return fmt::format("({})", fmt::join(tensors, ", "));
}

/// Empty unless the problem leaves an argument at a default that no entry has.
std::string untuned_default(const Shelf& shelf, Problem problem, bool has_tensors) {
  const Table& table = shelf.table();
  for (size_t number = 0; number < table.columns.size(); ++number) {
    const Table::Column& column = table.columns[number];
    bool is_known = column.is_size || static_cast<uint64_t>(column.fallback) >= column.values.size() ||
                    (has_tensors && shelf.is_type(number)) ||
                    std::ranges::count(problem, column.name, &tw_argument::name) > 0;
    for (size_t entry = 0; entry < table.entries.size() && !is_known; ++entry)
      is_known = table.row(entry)[number] == column.fallback;
    if (is_known) continue;
    const Value value = Value::parse(column.name, column.values[column.fallback]);
    return fmt::format("'{}' was never tuned with {}={}, its default", table.origin.kernel, column.name,
                       python_text(value.view()));
  }
  return {};
}

}  // namespace

std::string explain_status(const Binding& binding, const Binding::Source& source) {
  const Origin& origin = source.shelf.table().origin;
  if (source.status == TW_OTHER_DEVICE) {
    return fmt::format("'{}' was tuned for this on {}, and not on {}", origin.kernel,
                       describe_device(origin.device, origin.threads), binding.device);
  }
  return fmt::format(
      "'{}' was tuned for this {}; run tune again, which reuses the trials that still hold", origin.kernel,
      origin.hashes.empty() ? "by a release that kept no record of its file"
                            : fmt::format("before an edit of {} or of a file that it imports", origin.file));
}

std::string explain_miss(const Binding& binding, const Request& request, Problem problem) {
  if (binding.sources.empty()) {
    std::set<std::string> known;
    for (const Table& table : binding.contents->tables) known.insert(table.origin.file + ":" + table.origin.kernel);
    return fmt::format("nothing of {}{}{} was tuned on {}; the file has {}", request.path,
                       request.path.empty() || request.function.empty() ? "" : ":", request.function, binding.device,
                       known.empty() ? "no winners" : fmt::format("{}", fmt::join(known, ", ")));
  }
  const Shelf& shelf = binding.sources.front().shelf;
  const std::string& kernel = shelf.table().origin.kernel;
  Row row;
  if (const tw_argument* unknown = shelf.place(problem, row)) {
    return std::ranges::count(shelf.names(), unknown->name) > 0
               ? fmt::format("'{}' was never tuned with {}", kernel, describe({unknown, 1}))
               : fmt::format("no problem of '{}' has '{}'; they have {}", kernel, unknown->name,
                             fmt::join(shelf.names(), ", "));
  }
  for (size_t column = 0; column < shelf.names().size(); ++column) {
    if (shelf.table().columns[column].is_size && row[column] == kAbsent)
      return fmt::format("the size {} is not given", shelf.names()[column]);
  }
  if (std::string cause = untuned_default(shelf, problem, false); !cause.empty()) return cause;
  return fmt::format("'{}' has no tuned config whose conditions hold for {}", kernel, describe(problem));
}

Refusal refusal_of_tensors(const Binding& binding, const Request& request, Tensors tensors, Problem problem) {
  Row row;
  if (binding.sources.empty() || binding.sources.front().shelf.place(problem, row) != nullptr) {
    return {TW_MISS, explain_miss(binding, request, problem)};
  }
  const Binding::Source& source = binding.sources.front();
  if (source.status != TW_OK) return {source.status, explain_status(binding, source)};
  if (source.shelf.takes(tensors)) {
    const std::string cause = untuned_default(source.shelf, problem, true);
    return {TW_MISS, cause.empty() ? fmt::format("'{}' was not tuned for these tensors with {}",
                                                 source.shelf.table().origin.kernel, describe(problem))
                                   : cause};
  }
  std::set<std::string> wanted;
  for (const Table::Signature& signature : source.shelf.table().signatures)
    wanted.insert(signature_text(source.shelf, signature));
  if (wanted.empty())
    return {TW_MISS, fmt::format("the bundle has no binaries for {}; export it there", binding.device)};
  std::vector<std::string> given;
  for (const DLTensor* tensor : tensors)
    given.push_back(describe(tensor->dtype, {tensor->shape, static_cast<size_t>(tensor->ndim)}));
  return {TW_BAD_TENSOR, fmt::format("'{}' was not tuned for ({}){}; it takes {}", source.shelf.table().origin.kernel,
                                     fmt::join(given, ", "), problem.empty() ? "" : " with " + describe(problem),
                                     fmt::join(wanted, " or "))};
}

}  // namespace tw::deploy

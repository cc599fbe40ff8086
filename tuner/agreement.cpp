#include "tuner/agreement.h"

#include <algorithm>

#include "compiler/source/error.h"
#include "tuner/json.h"

namespace tw::tuner {
namespace {

struct Group {
  check::Mismatch mismatch;
  check::Tolerance tolerance;
  int64_t size = 1;
};

template <typename Number>
Literal list_of(const std::vector<Number>& numbers) {
  Literal::List list;
  for (const Number number : numbers) list.push_back({number});
  return {std::move(list)};
}

template <typename Value>
Value as(const Literal& literal) {
  const auto* value = std::get_if<Value>(&literal.value);
  if (value == nullptr) throw Error({}, "the store is damaged: an outcome's mismatch is not as Tilewright wrote it");
  return *value;
}

template <typename Number>
std::vector<Number> numbers_of(const Literal& literal) {
  std::vector<Number> numbers;
  for (const Literal& item : as<Literal::List>(literal)) numbers.push_back(as<Number>(item));
  return numbers;
}

Group decode(const std::string& text) {
  Arguments fields = arguments_from_json(text, "a mismatch in the store");
  Group group{{.tensor = as<std::string>(fields["tensor"]),
               .count = as<int64_t>(fields["count"]),
               .sample_indices = numbers_of<int64_t>(fields["indices"]),
               .sample_values = numbers_of<double>(fields["values"])},
              {as<double>(fields["rtol"]), as<double>(fields["atol"])}};
  group.mismatch.sample_values.resize(group.mismatch.sample_indices.size());
  return group;
}

}  // namespace

std::string encode_mismatch(const check::Mismatch& mismatch, const check::Tolerance& tolerance) {
  return to_json({Literal::Dict{{"tensor", {mismatch.tensor}},
                                {"count", {mismatch.count}},
                                {"indices", list_of(mismatch.sample_indices)},
                                {"values", list_of(mismatch.sample_values)},
                                {"rtol", {tolerance.rtol}},
                                {"atol", {tolerance.atol}}}});
}

int64_t largest_agreement(const std::vector<std::string>& encoded_mismatches) {
  std::vector<Group> groups;
  for (const std::string& text : encoded_mismatches) {
    Group own = decode(text);
    const auto like = std::ranges::find_if(
        groups, [&](const Group& group) { return check::agree(group.mismatch, own.mismatch, group.tolerance); });
    if (like == groups.end()) {
      groups.push_back(std::move(own));
    } else {
      ++like->size;
    }
  }
  return groups.empty() ? 0 : std::ranges::max_element(groups, {}, &Group::size)->size;
}

}  // namespace tw::tuner

#include "runner/tensors/description.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <unordered_set>

#include "compiler/source/error.h"
#include "runner/tensors/elements.h"
#include "runner/tensors/fill.h"

namespace tw::tensors {
namespace {

using Kind = Description::Kind;

/// Normal values are drawn within this many standard deviations, so that it is known whether they fit a type.
constexpr double kNormalReach = 6;

std::string text_of(const Number& number) {
  return std::visit([](auto value) { return fmt::format("{}", value); }, number);
}

/// The number is a whole one.
int64_t to_integer(const Number& number) {
  return std::visit([](auto value) { return static_cast<int64_t>(value); }, number);
}

struct Range {
  int64_t low = 0;
  int64_t high = 0;

  /// One less than the number of its values, which may be 2^64.
  uint64_t width() const { return static_cast<uint64_t>(high) - static_cast<uint64_t>(low); }
  int64_t at(uint64_t offset) const { return static_cast<int64_t>(static_cast<uint64_t>(low) + offset); }
};

Range range_of(ir::Type type) {
  if (type.is_bool()) return {0, 1};
  const int magnitude_bits = std::min(type.bits - (type.code == ir::Type::Code::Int ? 1 : 0), 63);
  const auto high = static_cast<int64_t>((uint64_t{1} << magnitude_bits) - 1);
  return {type.code == ir::Type::Code::Int ? -high - 1 : 0, high};
}

Range range_of(const Description& description, const TensorSpec& spec) {
  if (description.numbers.empty()) return {0, std::max<int64_t>(spec.element_count() - 1, 0)};
  return {to_integer(description.numbers[0]), to_integer(description.numbers[1])};
}

/// A type with no infinity may saturate, so a large value must also come back close to itself.
bool fits_float(ir::Type type, double value) {
  std::array<std::byte, sizeof(double)> element{};
  double stored = 0;
  encode(type, &value, 1, element.data());
  decode(type, element.data(), 1, &stored);
  if (!std::isfinite(value)) return std::isnan(value) ? std::isnan(stored) : stored == value;
  return std::abs(stored - value) <= std::max(std::abs(value) / 8, 1.0);
}

class FitCheck {
 public:
  FitCheck(const Description& description, const TensorSpec& spec) : description_(description), spec_(spec) {}

  void run() const {
    const std::vector<Number>& numbers = description_.numbers;
    if (description_.kind == Kind::Normal) return check_normal(to_double(numbers[0]), to_double(numbers[1]));
    if (description_.kind == Kind::Values && std::ssize(numbers) != spec_.element_count()) {
      fail(fmt::format("{} values are given for the {} elements of", numbers.size(), spec_.element_count()));
    }
    for (const Number& number : numbers) check_element(number);
    if (description_.kind == Kind::Constant || description_.kind == Kind::Values) return;
    if (!numbers.empty()) check_range(numbers[0], numbers[1]);
    if (description_.ends && (spec_.shape.empty() || spec_.shape.back() < 2)) {
      fail("there is no room for both ends along the last axis of");
    }
    if (description_.kind == Kind::Permutation) check_permutation();
  }

 private:
  /// `cause` goes on with the tensor's name.
  [[noreturn]] void fail(const std::string& cause, std::string hint = {}) const {
    throw Error(description_.place, fmt::format("{} '{}', which is {}", cause, spec_.name, type_and_shape(spec_)),
                std::move(hint));
  }

  void check_element(const Number& number) const {
    const double value = to_double(number);
    if (spec_.type.is_float()) {
      if (!fits_float(spec_.type, value)) fail(text_of(number) + " does not fit in");
      return;
    }
    if (value != std::floor(value)) fail(text_of(number) + " is no whole number, so it does not fit in");
    const Range all = range_of(spec_.type);
    const bool is_int64 = std::holds_alternative<int64_t>(number) || std::abs(value) < 0x1p63;
    if (is_int64 && to_integer(number) >= all.low && to_integer(number) <= all.high) return;
    fail(text_of(number) + " does not fit in", fmt::format("give numbers from {} to {}", all.low, all.high));
  }

  void check_range(const Number& low, const Number& high) const {
    const std::string range = fmt::format("the range from {} to {}", text_of(low), text_of(high));
    if (!std::isfinite(to_double(high) - to_double(low))) fail(range + " is not finite, so it cannot fill");
    if (spec_.type.is_float() ? to_double(low) > to_double(high) : to_integer(low) > to_integer(high)) {
      fail(range + " is empty, so it cannot fill", "the lower end comes first");
    }
  }

  void check_normal(double mean, double deviation) const {
    if (!spec_.type.is_float()) fail("a normal distribution cannot fill", "give integers a \"range\"");
    if (deviation < 0) fail(fmt::format("a negative 'std', {}, is given for", deviation));
    const double reach = std::abs(mean) + kNormalReach * deviation;
    if (!std::isfinite(reach) || !fits_float(spec_.type, reach)) {
      fail(fmt::format("this distribution reaches {}, which does not fit in", reach));
    }
  }

  void check_permutation() const {
    if (spec_.type.is_float()) fail("a permutation is of integers, so it cannot fill");
    const Range range = range_of(description_, spec_);
    if (range.high > range_of(spec_.type).high)
      fail(fmt::format("a permutation of 0 to {} does not fit in", range.high));
    int64_t needed = spec_.element_count();
    if (needed == 0) return;
    if (description_.ends) needed -= 2 * (needed / spec_.shape.back() - 1);  // The rows share their ends.
    if (static_cast<uint64_t>(needed - 1) <= range.width()) return;
    fail(fmt::format("the range from {} to {} has {} values, but a permutation needs {} for", range.low, range.high,
                     range.width() + 1, needed));
  }

  const Description& description_;
  const TensorSpec& spec_;
};

int64_t draw_integer(const Range& range, Random& random) {
  const uint64_t size = range.width() + 1;
  if (size == 0) return range.at(random.bits());
  const uint64_t uneven = -size % size;  // Fewer bits than this would favour the low values.
  uint64_t bits = random.bits();
  while (bits < uneven) bits = random.bits();
  return range.at(bits % size);
}

/// From the four operations, since C libraries differ in the last bit of std::log.
double logarithm(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent) * std::numbers::sqrt2;
  const double ratio = (fraction - 1) / (fraction + 1);
  double series = 0;
  for (const double odd : {1.0 / 13, 1.0 / 11, 1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1.0}) {
    series = series * ratio * ratio + odd;
  }
  return 2 * ratio * series + (exponent - 0.5) * std::numbers::ln2;
}

/// Marsaglia's polar method.
double draw_normal(Random& random) {
  while (true) {
    const double x = random.symmetric();
    const double y = random.symmetric();
    const double square = x * x + y * y;
    if (square == 0 || square >= 1) continue;
    const double value = x * std::sqrt(-2 * logarithm(square) / square);
    if (std::abs(value) <= kNormalReach) return value;
  }
}

/// `count` values of the range, in random order.
std::vector<int64_t> draw_distinct(const Range& range, int64_t count, Random& random) {
  std::vector<int64_t> values;
  if (count == 0) return values;
  if (range.width() / 4 < static_cast<uint64_t>(count)) {
    values.resize(range.width() + 1);
    for (size_t n = 0; n < values.size(); ++n) values[n] = range.at(n);
    for (int64_t n = 0; n < count; ++n) std::swap(values[n], values[draw_integer({n, std::ssize(values) - 1}, random)]);
    values.resize(count);
    return values;
  }
  for (std::unordered_set<int64_t> seen; std::ssize(values) < count;) {
    if (const int64_t value = draw_integer(range, random); seen.insert(value).second) values.push_back(value);
  }
  return values;
}

/// Fills the tensor with what `next` returns, sorted and between ends if the description asks for that.
template <class Value>
void fill_rows(const TensorView& tensor, const Description& description, Value low, Value high, auto next) {
  constexpr int64_t kChunk = 512;
  const int64_t total = tensor.spec.element_count();
  const int64_t length = description.sorted && !tensor.spec.shape.empty() ? tensor.spec.shape.back() : kChunk;
  const int64_t margin = description.ends ? 1 : 0;
  std::vector<Value> row;
  for (int64_t first = 0; first < total; first += length) {
    row.resize(std::min(length, total - first));
    std::generate(row.begin() + margin, row.end() - margin, [&] { return next(); });
    if (description.sorted) std::sort(row.begin() + margin, row.end() - margin);
    if (description.ends) {
      row.front() = low;
      row.back() = high;
    }
    encode(tensor.spec.type, row.data(), std::ssize(row), tensor.data + first * tensor.spec.type.bytes());
  }
}

void fill_literally(const TensorView& tensor, const Description& description) {
  size_t index = 0;
  const auto next = [&] { return description.numbers[description.kind == Kind::Constant ? 0 : index++]; };
  if (tensor.spec.type.is_float())
    return fill_rows<double>(tensor, description, 0, 0, [&] { return to_double(next()); });
  fill_rows<int64_t>(tensor, description, 0, 0, [&] { return to_integer(next()); });
}

void fill_floats(const TensorView& tensor, const Description& description, Random& random) {
  const double first = to_double(description.numbers[0]);
  const double second = to_double(description.numbers[1]);
  fill_rows(tensor, description, first, second, [&] {
    if (description.kind == Kind::Normal) return first + second * draw_normal(random);
    return std::min(first + (second - first) * ((random.symmetric() + 1) / 2), second);
  });
}

void fill_integers(const TensorView& tensor, const Description& description, Random& random) {
  const Range range = range_of(description, tensor.spec);
  if (description.kind == Kind::Uniform) {
    return fill_rows(tensor, description, range.low, range.high, [&] { return draw_integer(range, random); });
  }
  const int64_t total = tensor.spec.element_count();
  const std::vector<int64_t> values = description.ends
                                          ? draw_distinct({range.at(1), range.at(range.width() - 1)},
                                                          total - 2 * (total / tensor.spec.shape.back()), random)
                                          : draw_distinct(range, total, random);
  auto next = values.begin();
  fill_rows(tensor, description, range.low, range.high, [&] { return *next++; });
}

}  // namespace

double to_double(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

std::string to_string(const Description& description) {
  constexpr std::array kNames = {"uniform", "normal", "permutation", "constant", "values"};
  std::string text = kNames.at(static_cast<size_t>(description.kind));
  for (const Number& number : description.numbers) text += " " + text_of(number);
  return text + (description.sorted ? " sorted" : "") + (description.ends ? " ends" : "");
}

void require_fit(const Description& description, const TensorSpec& spec) { FitCheck(description, spec).run(); }

void fill_described(const TensorView& tensor, const Description& description, uint64_t seed) {
  require_fit(description, tensor.spec);
  if (description.kind == Kind::Constant || description.kind == Kind::Values)
    return fill_literally(tensor, description);
  if (description.kind == Kind::Uniform && description.numbers.empty()) return fill_random(tensor, seed);
  Random random = random_for(tensor.spec.name, seed);
  if (tensor.spec.type.is_float()) return fill_floats(tensor, description, random);
  fill_integers(tensor, description, random);
}

}  // namespace tw::tensors

#include "runner/check/compare.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <queue>
#include <stdexcept>

#include "runner/tensors/elements.h"
#include "runner/tensors/fill.h"
#include "runner/tensors/random.h"

namespace tw::check {
namespace {

using tensors::TensorView;

constexpr int64_t kChunk = 1024;

/// Negative or NaN unless both numbers are finite and close.
double slack(double actual, double expected, const Tolerance& tolerance) {
  return tolerance.atol + tolerance.rtol * std::abs(expected) - std::abs(actual - expected);
}

/// Tests sign bits and exponents instead of comparing, so that the loop is vectorised.
bool all_close(const double* actual, const double* expected, int64_t count, Tolerance tolerance) {
  uint64_t flags = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<uint64_t>(slack(actual[i], expected[i], tolerance));
    flags |= bits | (bits + (uint64_t{1} << 52));
  }
  return flags >> 63 == 0;
}

/// Whether the difference of two elements of this type can be lost in a double.
bool is_wide_integer(ir::Type type) { return type.is_integer() && type.bits == 64; }

int64_t integer_at(const TensorView& tensor, int64_t index) {
  int64_t value = 0;
  tensors::decode(tensor.spec.type, tensor.data + index * tensor.spec.type.bytes(), 1, &value);
  return value;
}

std::string element_text(const TensorView& tensor, int64_t index) {
  const ir::Type type = tensor.spec.type;
  if (tensors::is_poison(tensor, index)) return "unwritten";
  if (type.code == ir::Type::Code::UInt) return fmt::to_string(static_cast<uint64_t>(integer_at(tensor, index)));
  if (!type.is_float()) return fmt::to_string(integer_at(tensor, index));
  return fmt::format("{:.{}g}", tensors::get_element(tensor, index), type.bits == 64 ? 17 : type.bits == 32 ? 8 : 5);
}

std::string element_name(const tensors::TensorSpec& spec, int64_t index) {
  std::vector<int64_t> coordinates(spec.shape.size());
  for (size_t axis = coordinates.size(); axis-- > 0; index /= spec.shape[axis]) {
    coordinates[axis] = index % spec.shape[axis];
  }
  return fmt::format("{}[{}]", spec.name, fmt::join(coordinates, ", "));
}

class Comparison {
 public:
  Comparison(const TensorView& actual, const TensorView& expected, const Tolerance& tolerance)
      : actual_(actual), expected_(expected), tolerance_(tolerance), type_(actual.spec.type) {}

  void check_chunk(int64_t first, int64_t count) {
    const std::byte* const actual_bytes = actual_.data + first * type_.bytes();
    const std::byte* const expected_bytes = expected_.data + first * type_.bytes();
    if (std::memcmp(actual_bytes, expected_bytes, count * type_.bytes()) == 0) return;
    std::array<double, kChunk> actual;
    std::array<double, kChunk> expected;
    tensors::decode(type_, actual_bytes, count, actual.data());
    tensors::decode(type_, expected_bytes, count, expected.data());
    const bool numbers_decide = !type_.is_bool() && !is_wide_integer(type_);
    if (numbers_decide && all_close(actual.data(), expected.data(), count, tolerance_)) return;
    for (int64_t i = 0; i < count; ++i) {
      if (!matches(first + i, actual[i], expected[i])) record(first + i, actual[i]);
    }
  }

  std::optional<Mismatch> finish() {
    if (count_ == 0) return std::nullopt;
    Mismatch mismatch{.tensor = actual_.spec.name, .count = count_};
    mismatch.message =
        fmt::format("'{}' is wrong in {} of {} elements; {} is {} but should be {} (rtol {:.2g}, atol {:.2g})",
                    actual_.spec.name, count_, actual_.spec.element_count(), element_name(actual_.spec, first_),
                    element_text(actual_, first_), element_text(expected_, first_), tolerance_.rtol, tolerance_.atol);
    for (; !sample_.empty(); sample_.pop()) mismatch.sample_indices.push_back(sample_.top().second);
    std::sort(mismatch.sample_indices.begin(), mismatch.sample_indices.end());
    for (const int64_t index : mismatch.sample_indices) {
      mismatch.sample_values.push_back(tensors::get_element(actual_, index));
    }
    return mismatch;
  }

 private:
  bool equally_poisoned(int64_t index) const {
    return tensors::is_poison(actual_, index) == tensors::is_poison(expected_, index);
  }

  bool matches(int64_t index, double actual, double expected) const {
    if (std::isnan(expected)) return std::isnan(actual) && equally_poisoned(index);
    if (std::isinf(expected)) return actual == expected;
    if (type_.is_bool() && !equally_poisoned(index)) return false;
    if (is_wide_integer(type_) && actual == expected) {
      const uint64_t difference = static_cast<uint64_t>(integer_at(actual_, index)) - integer_at(expected_, index);
      return slack(expected, expected, tolerance_) >= std::abs(static_cast<int64_t>(difference));
    }
    return slack(actual, expected, tolerance_) >= 0;
  }

  /// The sample is the wrong elements whose indices hash lowest, so two sets that overlap have samples that do too.
  void record(int64_t index, double actual) {
    constexpr size_t kSampleSize = 64;
    if (count_++ == 0) first_ = index;
    const uint64_t rank = tensors::scramble(index);
    if (sample_.size() == kSampleSize && rank > sample_.top().first) return;
    if (!std::isfinite(actual) || tensors::is_poison(actual_, index)) return;
    sample_.emplace(rank, index);
    if (sample_.size() > kSampleSize) sample_.pop();
  }

  const TensorView& actual_;
  const TensorView& expected_;
  Tolerance tolerance_;
  ir::Type type_;
  int64_t count_ = 0;
  int64_t first_ = 0;
  std::priority_queue<std::pair<uint64_t, int64_t>> sample_;
};

}  // namespace

std::optional<Mismatch> compare(const TensorView& actual, const TensorView& expected, const Tolerance& tolerance) {
  if (actual.spec.type != expected.spec.type || actual.spec.shape != expected.spec.shape) {
    throw std::logic_error(
        fmt::format("a comparison of {} with {}", type_and_shape(actual.spec), type_and_shape(expected.spec)));
  }
  Comparison comparison(actual, expected, tolerance);
  const int64_t total = actual.spec.element_count();
  for (int64_t first = 0; first < total; first += kChunk)
    comparison.check_chunk(first, std::min(kChunk, total - first));
  return comparison.finish();
}

bool agree(const Mismatch& a, const Mismatch& b, const Tolerance& tolerance) {
  if (a.tensor != b.tensor) return false;
  size_t shared = 0;
  for (size_t i = 0; i < a.sample_indices.size(); ++i) {
    const auto found = std::lower_bound(b.sample_indices.begin(), b.sample_indices.end(), a.sample_indices[i]);
    if (found == b.sample_indices.end() || *found != a.sample_indices[i]) continue;
    if (slack(a.sample_values[i], b.sample_values[found - b.sample_indices.begin()], tolerance) < 0) return false;
    ++shared;
  }
  // Elements that are barely wrong are in one sample and not in the other.
  return shared > 0 && 2 * shared >= std::max(a.sample_indices.size(), b.sample_indices.size());
}

}  // namespace tw::check

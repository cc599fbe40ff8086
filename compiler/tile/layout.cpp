#include "compiler/tile/layout.h"

#include <algorithm>

#include "compiler/ir/analyzer.h"
#include "compiler/ir/sizes.h"
#include "compiler/ir/traverse.h"

namespace tw::tile {
namespace {

using Digit = FragmentLayout::Digit;

int64_t count_of(const std::vector<Digit>& digits) {
  int64_t count = 1;
  for (const Digit& digit : digits) count *= digit.extent;
  return count;
}

/// The digits of a thread's number.
std::vector<ir::Expr> digits_of(const ir::Expr& thread, const std::vector<Digit>& digits) {
  std::vector<ir::Expr> values;
  int64_t weight = 1;
  for (const Digit& digit : digits) {
    values.push_back(thread / weight % digit.extent);
    weight *= digit.extent;
  }
  return values;
}

ir::Expr digit_at(const std::vector<ir::Expr>& indices, const Digit& digit) {
  return indices[digit.axis] / digit.stride % digit.extent;
}

}  // namespace

ir::Expr MemoryLayout::offset_of(const std::vector<ir::Expr>& indices) const {
  ir::Substitution values;
  for (size_t axis = 0; axis < axes.size(); ++axis) values[axes[axis].get()] = indices[axis];
  return substitute(offset, values);
}

std::vector<ir::Expr> axis_variables(const ir::Buffer& buffer) {
  double most = 1;
  for (const int64_t extent : largest_shape(buffer)) most *= static_cast<double>(extent);
  const ir::Type type = most > INT32_MAX / 2 ? ir::kInt64 : ir::kInt32;
  std::vector<ir::Expr> axes;
  for (size_t axis = 0; axis < buffer->shape.size(); ++axis) {
    axes.push_back(ir::variable("i" + std::to_string(axis), type, buffer->span));
  }
  return axes;
}

ir::Expr tensor_offset(const ir::Buffer& tensor, const std::vector<ir::Expr>& indices) {
  MemoryLayout layout{axis_variables(tensor), ir::index_constant(0, tensor->span)};
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    // The constant factor stands last, where analyses see it.
    const int64_t multiple = known_multiple(tensor->shape[axis]);
    const ir::Expr rest = ir::Analyzer().simplify(tensor->shape[axis] / multiple);
    layout.offset = (axis == 0 ? layout.offset : layout.offset * rest * multiple) + layout.axes[axis];
  }
  return layout.offset_of(indices);
}

MemoryLayout row_major_layout(const ir::Buffer& buffer, int64_t row_padding) {
  std::vector<int64_t> shape = ir::static_shape(buffer);
  if (shape.size() > 1) shape.back() += row_padding;
  MemoryLayout layout{axis_variables(buffer), ir::index_constant(0, buffer->span), 1};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    layout.offset = layout.offset * shape[axis] + layout.axes[axis];
    layout.size *= shape[axis];
  }
  return layout;
}

void FragmentLayout::repeat_in_threads(int axis, int64_t count) {
  if (count > 1) threads.push_back({count, axis, axis == kReplicated ? 0 : covered(axis)});
}

void FragmentLayout::repeat_in_registers(int axis, int64_t count) {
  if (count > 1) registers.push_back({count, axis, covered(axis)});
}

int64_t FragmentLayout::thread_count() const { return count_of(threads); }

int64_t FragmentLayout::register_count() const { return count_of(registers); }

int64_t FragmentLayout::covered(int axis) const {
  int64_t count = 1;
  for (const auto* digits : {&threads, &registers}) {
    for (const Digit& digit : *digits) count *= digit.axis == axis ? digit.extent : 1;
  }
  return count;
}

bool FragmentLayout::is_replicated() const { return covered(kReplicated) > 1; }

std::vector<ir::Expr> FragmentLayout::element(const ir::Expr& thread,
                                              const std::vector<ir::Expr>& register_digits) const {
  std::vector indices(rank, ir::index_constant(0, thread->span));
  const auto add = [&](const std::vector<Digit>& digits, const std::vector<ir::Expr>& values) {
    for (size_t n = 0; n < digits.size(); ++n) {
      const auto& [extent, axis, stride] = digits[n];
      if (axis != kReplicated) indices[axis] = indices[axis] + values[n] * stride;
    }
  };
  add(threads, digits_of(thread, threads));
  add(registers, register_digits);
  return indices;
}

ir::Expr FragmentLayout::register_of(const std::vector<ir::Expr>& indices) const {
  ir::Expr number = ir::index_constant(0, indices.at(0)->span);
  int64_t weight = 1;
  for (const Digit& digit : registers) {
    number = number + digit_at(indices, digit) * weight;
    weight *= digit.extent;
  }
  return number;
}

ir::Expr FragmentLayout::holds(const ir::Expr& thread, const std::vector<ir::Expr>& indices) const {
  ir::Expr result = less(thread, thread_count());
  const std::vector<ir::Expr> own = digits_of(thread, threads);
  for (size_t n = 0; n < threads.size(); ++n) {
    if (threads[n].axis != kReplicated) result = both(result, equals(digit_at(indices, threads[n]) - own[n], 0));
  }
  return result;
}

ir::Expr FragmentLayout::is_first_replica(const ir::Expr& thread) const {
  ir::Expr result = ir::int_constant(1, ir::kBool, thread->span);
  const std::vector<ir::Expr> own = digits_of(thread, threads);
  for (size_t n = 0; n < threads.size(); ++n) {
    if (threads[n].axis == kReplicated) result = both(result, equals(own[n], 0));
  }
  return result;
}

std::optional<FragmentLayout> FragmentLayout::split(const std::vector<Part>& parts) const {
  FragmentLayout result{static_cast<int>(parts.size())};
  for (const auto list : {&FragmentLayout::threads, &FragmentLayout::registers}) {
    for (Digit digit : this->*list) {
      if (digit.axis == kReplicated) (result.*list).push_back(digit);
      while (digit.axis != kReplicated && digit.extent > 1) {
        const auto part = std::ranges::find_if(parts, [&](const Part& it) {
          return it.axis == digit.axis && digit.stride % it.scale == 0 && it.scale * it.extent % digit.stride == 0 &&
                 digit.stride < it.scale * it.extent;
        });
        if (part == parts.end()) return std::nullopt;
        const int64_t room = part->scale * part->extent / digit.stride;
        const int64_t taken = std::min(room, digit.extent);
        if (std::max(room, digit.extent) % taken != 0) return std::nullopt;
        (result.*list).push_back({taken, static_cast<int>(part - parts.begin()), digit.stride / part->scale});
        digit = {digit.extent / taken, digit.axis, digit.stride * taken};
      }
    }
  }
  return result;
}

FragmentLayout FragmentLayout::project(const std::vector<int>& axes) const {
  const auto moved = [&](Digit digit) {
    const auto found = digit.axis == kReplicated ? axes.end() : std::ranges::find(axes, digit.axis);
    if (found == axes.end()) return Digit{digit.extent, kReplicated, 0};
    digit.axis = static_cast<int>(found - axes.begin());
    return digit;
  };
  FragmentLayout result{static_cast<int>(axes.size())};
  for (const Digit& digit : threads) result.threads.push_back(moved(digit));
  for (const Digit& digit : registers) {
    if (moved(digit).axis != kReplicated) result.registers.push_back(moved(digit));
  }
  return result;
}

}  // namespace tw::tile

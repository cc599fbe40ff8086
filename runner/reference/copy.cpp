#include "runner/reference/copy.h"

#include <algorithm>

#include "compiler/ir/integer.h"
#include "runner/tensors/elements.h"

namespace tw::reference {
namespace {

/// A long axis of a box. Offsets from `first` to below `last` are inside the buffer.
struct Axis {
  int64_t extent;
  int64_t stride;
  int64_t first;
  int64_t last;
};

/// A box at its present place, without its axes of extent 1; if all are such, with one of them.
struct Window {
  int buffer = 0;
  int64_t origin = 0;  ///< The index that the box's corner would have.
  bool is_outside = false;
  std::vector<Axis> axes;
};

Window place(Machine& machine, const Box& box) {
  const std::vector<int64_t>& shape = machine.slot(box.buffer).shape;
  Window window{.buffer = box.buffer};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    const int64_t extent = box.extents[axis];
    const int64_t start = std::clamp(machine.integer(box.starts[axis]), -extent, shape[axis]);
    const Axis clipped{extent, stride, std::max<int64_t>(-start, 0), std::min(extent, shape[axis] - start)};
    window.origin += start * stride;
    window.is_outside = window.is_outside || clipped.first >= clipped.last;
    if (extent > 1) window.axes.insert(window.axes.begin(), clipped);
  }
  if (window.axes.empty()) window.axes.push_back({1, 1, 0, 1});
  return window;
}

/// Calls `action(from_index, to_index, count)` for runs of neighbouring elements that lie inside both buffers.
template <class Action>
void for_each_run(const Window& from, const Window& to, size_t axis, int64_t from_index, int64_t to_index,
                  const Action& action) {
  if (axis == to.axes.size()) return action(from_index, to_index, 1);
  const Axis& a = from.axes[axis];
  const Axis& b = to.axes[axis];
  const int64_t first = std::max(a.first, b.first);
  const int64_t last = std::min(a.last, b.last);
  if (first < last && axis + 1 == to.axes.size() && a.stride == 1 && b.stride == 1) {
    return action(from_index + first, to_index + first, last - first);
  }
  for (int64_t i = first; i < last; ++i) {
    for_each_run(from, to, axis + 1, from_index + i * a.stride, to_index + i * b.stride, action);
  }
}

template <class Action>
void for_each_run(const Window& from, const Window& to, const Action& action) {
  if (!from.is_outside && !to.is_outside) for_each_run(from, to, 0, from.origin, to.origin, action);
}

bool is_inside(const Window& window) {
  return !window.is_outside && std::all_of(window.axes.begin(), window.axes.end(), [](const Axis& axis) {
    return axis.first == 0 && axis.last == axis.extent;
  });
}

void fill_window(Machine& machine, const Window& window, Value value) {
  const int size = machine.storage(window.buffer).type.bytes();
  for_each_run(window, window, [&](int64_t /*same*/, int64_t index, int64_t count) {
    machine.store(window.buffer, index, value);
    std::byte* const run = machine.address_to_write(window.buffer, index, count);
    for (int64_t done = 1; done < count; done *= 2) {
      std::copy_n(run, std::min(done, count - done) * size, run + done * size);
    }
  });
}

void convert_with_jitter(Rounding& rounding, Origin origin, ir::Type from_type, const std::byte* from, int64_t count,
                         ir::Type to_type, std::byte* to) {
  std::vector<double> values(count);
  tensors::decode(from_type, from, count, values.data());
  for (double& value : values) {
    value = to_type.is_float() ? rounding.round(to_type, value, origin) : rounding.before_step(value, origin);
  }
  tensors::encode(to_type, values.data(), count, to);
}

int64_t work_of(const Box& box) { return 200 + ir::product(box.extents) / 2; }

}  // namespace

void run_copy(Machine& machine, const Step& copy) {
  const Window from = place(machine, copy.boxes[0]);
  const Window to = place(machine, copy.boxes[1]);
  const ir::Type from_type = machine.storage(from.buffer).type;
  const ir::Type to_type = machine.storage(to.buffer).type;
  machine.spend(work_of(copy.boxes[1]), copy.span);

  // Within one buffer, everything is read before anything is written.
  std::vector<std::byte> saved;
  if (from.buffer == to.buffer) {
    for_each_run(from, to, [&](int64_t index, int64_t /*to_index*/, int64_t count) {
      saved.insert(saved.end(), machine.address(from.buffer, index), machine.address(from.buffer, index + count));
    });
  }
  if (!is_inside(from)) fill_window(machine, to, {});

  const Origin origin = machine.slot(from.buffer).origin;
  const bool jitters = from_type != to_type && from_type.is_float() && machine.rounding().jitters(origin);
  int64_t done = 0;
  for_each_run(from, to, [&](int64_t from_index, int64_t to_index, int64_t count) {
    const std::byte* source = saved.empty() ? machine.address(from.buffer, from_index) : &saved[done * to_type.bytes()];
    std::byte* const target = machine.address_to_write(to.buffer, to_index, count);
    done += count;
    if (jitters) return convert_with_jitter(machine.rounding(), origin, from_type, source, count, to_type, target);
    tensors::convert(from_type, source, count, to_type, target);
  });
}

void run_fill(Machine& machine, const Step& fill) {
  const Value value = machine.value(fill.value);
  machine.spend(work_of(fill.boxes[0]), fill.span);
  fill_window(machine, place(machine, fill.boxes[0]), value);
}

}  // namespace tw::reference

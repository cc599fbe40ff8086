#include "runner/reference/padding.h"

#include <algorithm>
#include <optional>

namespace tw::reference {
namespace {

Range overlap(Range a, Range b) { return {std::max(a.first, b.first), std::min(a.last, b.last)}; }

Bounds overlap(Bounds a, const Bounds& b) {
  for (size_t n = 0; n < a.rank; ++n) a.axes[n] = overlap(a.axes[n], b.axes[n]);
  return a;
}

Bounds hull(Bounds a, const Bounds& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  for (size_t n = 0; n < a.rank; ++n) {
    a.axes[n] = {std::min(a.axes[n].first, b.axes[n].first), std::max(a.axes[n].last, b.axes[n].last)};
  }
  return a;
}

bool contains(const Bounds& outer, const Bounds& inner) {
  for (size_t n = 0; n < outer.rank; ++n) {
    if (inner.axes[n].first < outer.axes[n].first || inner.axes[n].last > outer.axes[n].last) return false;
  }
  return true;
}

}  // namespace

int64_t Bounds::volume() const {
  int64_t volume = 1;
  for (size_t n = 0; n < rank; ++n) volume *= axes[n].size();
  return volume;
}

Bounds PaddingMap::data_in(int buffer, Bounds box) const {
  for (size_t n = 0; n < box.rank; ++n) box.axes[n] = overlap(box.axes[n], {0, program_.buffers[buffer].shape[n]});
  std::optional<Bounds> data;
  for (const Patch& patch : patches_[buffer]) {
    if (!overlap(box, patch.box).empty()) data = data ? hull(*data, patch.data) : patch.data;
  }
  return data ? overlap(box, *data) : box;
}

void PaddingMap::record(int buffer, const Bounds& box, const Bounds& data) {
  constexpr size_t kMostPatches = 16;
  if (program_.buffers[buffer].buffer->scope == ir::Scope::Global) return;
  forget(buffer, box);
  std::vector<Patch>& patches = patches_[buffer];
  if (patches.size() < kMostPatches) return patches.push_back({box, data});
  patches.back() = {hull(patches.back().box, box), hull(patches.back().data, data)};
}

void PaddingMap::forget(int buffer, const Bounds& box) {
  std::erase_if(patches_[buffer], [&](const Patch& patch) { return contains(box, patch.box); });
}

}  // namespace tw::reference

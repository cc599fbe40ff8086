#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runner/launch/descriptor.h"
#include "runner/tensors/parameters.h"

namespace tw::runner {

/// A kernel's params in one file in memory, which workers map too. A tensor takes up memory only once it is touched.
///
/// Each lies in a region of its own: a guard zone, the elements, and another guard zone. Regions are page-aligned, and
/// far from each other with nothing mapped between.
class SharedTensors {
 public:
  static constexpr size_t kGuardBytes = size_t{64} << 10;

  /// Makes a new file, with guard zones that read as NaN. Throws Error if the tensors would not fit in memory.
  explicit SharedTensors(std::vector<tensors::Parameter> params);

  /// Maps the file of another process's object, made of the same params. Throws Error.
  SharedTensors(std::vector<tensors::Parameter> params, launch::Descriptor file, bool writable);

  const std::vector<tensors::Parameter>& params() const { return params_; }
  int descriptor() const { return file_.get(); }
  std::span<std::byte> region(size_t param) const { return regions_[param]; }
  tensors::TensorView view(size_t param) const { return {params_[param].spec, regions_[param].data() + kGuardBytes}; }
  std::vector<tensors::TensorView> views() const;

  /// Copies the regions of the tensors that a kernel writes.
  void copy_written_from(const SharedTensors& other) const;

  /// `copy_written_from`, and the tensors for a run: the inputs of `initial`, and the others of this.
  std::vector<tensors::TensorView> start_from(const SharedTensors& initial) const;

  /// `after` began as a copy of a param's region, and a kernel has run on it. Describes its first write that was to a
  /// guard zone or to an input.
  std::optional<std::string> find_stray_write(size_t param, std::span<const std::byte> after) const;
  /// The same for all the tensors that a kernel writes, of which `results` holds the copies.
  std::optional<std::string> find_stray_write(const SharedTensors& results) const;

 private:
  void map(bool writable);

  std::vector<tensors::Parameter> params_;
  launch::Descriptor file_;
  std::unique_ptr<void, std::function<void(void*)>> mapping_;
  std::vector<std::span<std::byte>> regions_;
};

}  // namespace tw::runner

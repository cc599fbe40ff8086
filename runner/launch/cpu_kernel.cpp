#include "runner/launch/cpu_kernel.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <climits>
#include <filesystem>
#include <optional>

#include "runner/launch/descriptor.h"
#include "runner/launch/failed_assert.h"
#include "runner/launch/shared_library.h"

namespace tw::launch {

/// A shared object in an anonymous file. The loader knows a library by its path, which here is a descriptor's number:
/// while the library is loaded that number must not be reused, or the next kernel would get this one's code.
class CpuKernel::Image {
 public:
  explicit Image(std::string_view binary) : file_(memfd_create("tilewright-kernel", MFD_CLOEXEC)) {
    if (file_.get() < 0) fail_with_errno("cannot make a file in memory");
    while (!binary.empty()) {
      const ssize_t written = write(file_.get(), binary.data(), binary.size());
      if (written < 0) fail_with_errno("cannot write a file in memory");
      binary.remove_prefix(written);
    }
    library_.emplace(path(), SharedLibrary::Lifetime::Object);
  }

  ~Image() {
    library_.reset();
    if (void* still_loaded = dlopen(path().c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
      dlclose(still_loaded);
      file_.release();
    }
  }

  BlockFunction function(const std::string& symbol) const { return library_->function<BlockFunction>(symbol); }
  unsigned* assert_record() const { return library_->function<unsigned*>("tw_assert_record"); }

 private:
  /// A debugger opens this path too, and "self" would be the debugger.
  std::string path() const {
    std::error_code no_proc;
    return "/proc" / std::filesystem::read_symlink("/proc/self", no_proc) / "fd" / std::to_string(file_.get());
  }

  Descriptor file_;
  std::optional<SharedLibrary> library_;
};

CpuKernel::CpuKernel(std::string_view binary, const Recipe& recipe)
    : image_(std::make_shared<Image>(binary)), assertions_(recipe.assertions) {
  if (!assertions_.empty()) assert_record_ = image_->assert_record();
  for (const Step& step : recipe.steps) {
    if (step.blocks < 0 || step.blocks > INT_MAX || step.memory_bytes < 0) {
      throw Failure("the grid or the scratch of " + step.symbol + " is out of range");
    }
    grids_.push_back(
        {image_->function(step.symbol), static_cast<int>(step.blocks), static_cast<size_t>(step.memory_bytes)});
  }
}

void CpuKernel::run(ThreadPool& pool, void* const* tensors) const {
  for (size_t step = 0; step < grids_.size(); ++step) run_step(step, grids_[step].blocks, pool, tensors);
}

void CpuKernel::run_step(size_t step, int blocks, ThreadPool& pool, void* const* tensors) const {
  pool.run(grids_[step].function, tensors, blocks, grids_[step].scratch_bytes);
  if (assert_record_ != nullptr) throw_if_failed(std::exchange(*assert_record_, 0), assertions_);
}

}  // namespace tw::launch

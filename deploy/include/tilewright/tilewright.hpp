// tilewright.h for C++17: the catalog closes itself, and a failure throws. A lookup's miss is a value, not a failure.
#pragma once

#include <tilewright/tilewright.h>

#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace tilewright {

class Error : public std::runtime_error {
 public:
  explicit Error(tw_status failure) : std::runtime_error(tw_last_error()), status(failure) {}

  tw_status status;
};

inline void check(tw_status status) {
  if (status != TW_OK) throw Error(status);
}

/// `{"M", 4096}` or `{"dtype", "float16"}`. It copies no text.
struct Argument : tw_argument {
  template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer>>>
  Argument(const char* key, Integer value) : tw_argument(tw_int(key, static_cast<int64_t>(value))) {}
  Argument(const char* key, bool value) : tw_argument(tw_bool(key, value ? 1 : 0)) {}
  Argument(const char* key, double value) : tw_argument(tw_float(key, value)) {}
  Argument(const char* key, const char* value) : tw_argument(tw_string(key, value)) {}
};
using Problem = std::initializer_list<Argument>;
using Tensors = std::initializer_list<const DLTensor*>;

struct Answer : tw_answer {
  tw_status status;

  explicit operator bool() const { return status == TW_OK; }

  /// Null if the config leaves that name at its default.
  const tw_argument* find(std::string_view name) const {
    for (size_t index = 0; index < config_count; ++index) {
      if (name == config[index].name) return &config[index];
    }
    return nullptr;
  }
};

/// It keeps its catalog open.
class Kernel {
 public:
  explicit Kernel(std::shared_ptr<tw_kernel> handle) : handle_(std::move(handle)) {}

  Answer lookup(Problem problem) const noexcept {
    Answer answer;
    answer.config_count = 0;
    answer.status = tw_lookup(get(), problem.begin(), problem.size(), &answer);
    return answer;
  }

  void launch(Tensors tensors, Problem problem = {}, void* stream = nullptr) const {
    check(tw_launch(get(), tensors.begin(), tensors.size(), problem.begin(), problem.size(), stream));
  }

  std::vector<tw_tensor_form> describe(Tensors tensors, Problem problem = {}) const {
    std::vector<tw_tensor_form> forms(TW_MOST_TENSORS);
    size_t count = 0;
    check(tw_describe(get(), tensors.begin(), tensors.size(), problem.begin(), problem.size(), forms.data(), &count,
                      nullptr));
    forms.resize(count);
    return forms;
  }

  void prepare() const { check(tw_prepare(get())); }
  void log_misses(const std::string& path) const { check(tw_log_misses(get(), path.c_str())); }

  tw_kernel* get() const { return handle_.get(); }

 private:
  std::shared_ptr<tw_kernel> handle_;
};

class Catalog {
 public:
  explicit Catalog(const std::string& path) {
    tw_catalog* opened = nullptr;
    check(tw_open(path.c_str(), &opened));
    handle_.reset(opened, tw_close);
  }

  Kernel kernel(const std::string& name, const tw_device& device = {}) const {
    tw_kernel* found = nullptr;
    check(tw_find_kernel(get(), name.c_str(), &device, &found));
    return Kernel({handle_, found});
  }

  void reload() const { check(tw_reload(get())); }

  tw_catalog* get() const { return handle_.get(); }

 private:
  std::shared_ptr<tw_catalog> handle_;
};

}  // namespace tilewright

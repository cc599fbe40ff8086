#include "runner/tensors/strided.h"

#include <algorithm>

#include "runner/tensors/npy.h"

namespace tw::tensors {
namespace {

const ir::Striding* striding_of(const ir::Function& function, const TensorView& param) {
  for (const ir::Striding& striding : function.strided) {
    if (striding.storage->name == param.spec.name) return &striding;
  }
  return nullptr;
}

void move_elements(const ir::Striding& striding, const TensorView& dense, const TensorView& storage, bool to_storage) {
  const int size = dense.spec.type.bytes();
  for (int64_t index = 0, count = dense.spec.element_count(); index < count; ++index) {
    int64_t offset = 0;
    int64_t rest = index;
    for (size_t axis = striding.shape.size(); axis-- > 0; rest /= striding.shape[axis])
      offset += rest % striding.shape[axis] * striding.strides[axis];
    std::byte* const in_order = dense.data + index * size;
    std::byte* const stored = storage.data + offset * size;
    std::copy_n(to_storage ? in_order : stored, size, to_storage ? stored : in_order);
  }
}

}  // namespace

void read_param(const std::string& path, const ir::Function& function, const TensorView& param) {
  const ir::Striding* striding = striding_of(function, param);
  if (striding == nullptr) return read_npy(path, param);
  const Tensor dense({param.spec.name, param.spec.type, striding->shape});
  read_npy(path, dense.view());
  move_elements(*striding, dense.view(), param, true);
}

void write_param(const std::string& path, const ir::Function& function, const TensorView& param) {
  const ir::Striding* striding = striding_of(function, param);
  if (striding == nullptr) return write_npy(path, param);
  const Tensor dense({param.spec.name, param.spec.type, striding->shape});
  move_elements(*striding, dense.view(), param, false);
  write_npy(path, dense.view());
}

}  // namespace tw::tensors

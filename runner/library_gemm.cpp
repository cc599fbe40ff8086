#include "runner/library_gemm.h"

#include <optional>

namespace tw::runner {
namespace {

struct Matrices {
  int64_t count = 1;
  int64_t rows = 1;
  int64_t columns = 1;
};

/// A vector counts as a column.
std::optional<Matrices> matrices_of(const std::vector<int64_t>& shape, bool transposed) {
  if (shape.empty()) return std::nullopt;
  Matrices matrices{.rows = shape[0]};
  if (shape.size() > 1) matrices = {1, shape[shape.size() - 2], shape.back()};
  for (size_t axis = 0; axis + 2 < shape.size(); ++axis) matrices.count *= shape[axis];
  if (transposed) std::swap(matrices.rows, matrices.columns);
  return matrices;
}

}  // namespace

std::vector<LibraryGemm> products_of(const std::vector<tensors::Parameter>& params) {
  std::vector<int> inputs;
  for (int param = 0; param < std::ssize(params); ++param) {
    if (params[param].role == tensors::Role::Input) inputs.push_back(param);
  }
  std::vector<LibraryGemm> products;
  if (inputs.size() != 2 || params[inputs[0]].spec.type != params[inputs[1]].spec.type) return products;
  for (int c = 0; c < std::ssize(params); ++c) {
    if (params[c].role == tensors::Role::Input) continue;
    for (int form = 0; form < (params[c].role == tensors::Role::Updated ? 16 : 8); ++form) {
      const auto bit = [&](int place) { return (form >> place & 1) != 0; };
      const int a = inputs[bit(2) ? 1 : 0];
      const int b = inputs[bit(2) ? 0 : 1];
      const auto left = matrices_of(params[a].spec.shape, bit(1));
      const auto right = matrices_of(params[b].spec.shape, bit(0));
      const auto out = matrices_of(params[c].spec.shape, false);
      if (!left || !right || !out || left->count != out->count || right->count != out->count) continue;
      if (left->rows != out->rows || right->columns != out->columns || left->columns != right->rows) continue;
      products.push_back({a, b, c, out->count, out->rows, out->columns, left->columns, bit(1), bit(0), bit(3), 0});
    }
  }
  return products;
}

}  // namespace tw::runner

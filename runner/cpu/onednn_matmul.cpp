#include "runner/cpu/onednn_matmul.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "runner/launch/recipe.h"

namespace tw::runner {
namespace {

// From dnnl_types.h and dnnl_common_types.h.
constexpr int kDnnlCpu = 1;
constexpr unsigned kDnnlInOrder = 1;
constexpr int kDnnlSource = 1;
constexpr int kDnnlWeights = 33;
constexpr int kDnnlDestination = 17;
using DnnlDims = std::array<int64_t, 12>;

struct DnnlArgument {
  int role;
  void* memory;
};

int dnnl_type(const std::string& name) {
  static const std::map<std::string, int> kTypes = {{"bfloat16", 2}, {"float32", 3}, {"int32", 4}, {"int8", 5}};
  if (!kTypes.contains(name)) throw launch::Failure("a CPU's BLAS does not multiply " + name);
  return kTypes.at(name);
}

}  // namespace

MatrixCall onednn_matmul(const launch::SharedLibrary& library, const LibraryGemm& product, const std::string& input,
                         const std::string& output) {
  if (product.accumulates) throw launch::Failure("oneDNN's matmul does not add to its output");
  const auto make = [&]<typename... Arguments>(const char* symbol, Arguments... arguments) {
    void* made = nullptr;
    const int status = library.function<int (*)(void**, Arguments...)>(symbol)(&made, arguments...);
    if (status != 0) throw launch::Failure(fmt::format("{} failed with status {}", symbol, status));
    return made;
  };
  const auto describe = [&](int64_t rows, int64_t columns, bool transposed, const std::string& type) {
    const DnnlDims shape = {rows, columns};
    const DnnlDims strides = transposed ? DnnlDims{1, rows} : DnnlDims{columns, 1};
    return make("dnnl_memory_desc_create_with_strides", 2, shape.data(), dnnl_type(type), strides.data());
  };
  void* const none = nullptr;
  void* const engine = make("dnnl_engine_create", kDnnlCpu, size_t{0});
  void* const stream = make("dnnl_stream_create", engine, kDnnlInOrder);
  void* const left = describe(product.m, product.k, product.a_transposed, input);
  void* const right = describe(product.k, product.n, product.b_transposed, input);
  void* const sums = describe(product.m, product.n, false, output);
  void* const primitive =
      make("dnnl_primitive_create", make("dnnl_matmul_primitive_desc_create", engine, left, right, none, sums, none));
  const std::array arguments = {DnnlArgument{kDnnlSource, make("dnnl_memory_create", left, engine, none)},
                                DnnlArgument{kDnnlWeights, make("dnnl_memory_create", right, engine, none)},
                                DnnlArgument{kDnnlDestination, make("dnnl_memory_create", sums, engine, none)}};

  const auto point = library.function<int (*)(void*, const void*)>("dnnl_memory_set_data_handle");
  const auto execute = library.function<int (*)(void*, void*, int, const DnnlArgument*)>("dnnl_primitive_execute");
  const auto wait = library.function<int (*)(void*)>("dnnl_stream_wait");
  return [=](const void* a, const void* b, void* c) {
    point(arguments[0].memory, a);
    point(arguments[1].memory, b);
    point(arguments[2].memory, c);
    execute(primitive, stream, arguments.size(), arguments.data());
    wait(stream);
  };
}

}  // namespace tw::runner

#include "tests/deploy/opened.h"

namespace tw::test {
namespace {

TEST_CASE("a launch takes the binary of its own size, or else one for a range, or else misses") {
  const Opened file(fill_bundle());
  const tilewright::Kernel fill = file.catalog.kernel("fill");
  for (const int64_t length : {4, 6, 8, 100}) {
    const Vector x(length);
    const Vector y(length);
    fill.launch({&x.tensor, &y.tensor});
    for (int at = 0; at < length; ++at) CHECK(y.values[at] == static_cast<float>(at + 1));
  }
  for (const int64_t length : {3, 5, 101}) {
    const Vector x(length);
    const Vector y(length);
    CHECK(status_of_launch(fill, {&x.tensor, &y.tensor}) == TW_MISS);
    CHECK_THAT(tw_last_error(), HasText("no binary for N=" + std::to_string(length)));
  }
}

TEST_CASE("an argument that a launch leaves out has its default, whatever was tuned") {
  deploy::Tuned tuned = fill_winner(4, 0);
  tuned.arguments = R"({"N": 4, "causal": true, "dtype": "float32"})";
  tuned.advice.defaults = R"({"causal": false, "dtype": "float16"})";
  const Opened file(bundle_of({tuned}, {fill_program(4)}));
  const Vector x(4);
  const Vector y(4);
  CHECK(status_of_launch(file.catalog.kernel("fill"), {&x.tensor, &y.tensor}) == TW_MISS);
  CHECK_THAT(tw_last_error(), HasText("never tuned with causal=0, its default"));
  file.catalog.kernel("fill").launch({&x.tensor, &y.tensor}, {{"causal", true}});
  CHECK(y.values[3] == 4);
}

TEST_CASE("the inputs tell the results' shapes") {
  const Opened file(fill_bundle());
  const Vector x(17);
  const std::vector<tw_tensor_form> forms = file.catalog.kernel("fill").describe({&x.tensor});
  REQUIRE(forms.size() == 2);
  CHECK(forms[1].name == std::string("Y"));
  CHECK(forms[1].role == TW_RESULT);
  CHECK(forms[1].shape[0] == 17);
}

TEST_CASE("a tensor that the binary was not made for is refused, and nothing is written") {
  const Opened file(fill_bundle());
  const Vector x(8);
  const Vector y(8);
  const auto refusal = [&](auto change) {
    DLTensor changed = y.tensor;
    change(changed);
    CHECK(status_of_launch(file.catalog.kernel("fill"), {&x.tensor, &changed}) == TW_BAD_TENSOR);
    return std::string(tw_last_error());
  };
  int64_t seven = 7;
  CHECK_THAT(refusal([](DLTensor& t) { t.dtype.code = kDLInt; }), HasText("not tuned for (float32[8], int32[8])"));
  CHECK_THAT(refusal([&](DLTensor& t) { t.shape = &seven; }), HasText("has 7 on axis 0"));
  CHECK_THAT(refusal([&](DLTensor& t) { t.strides = &seven; }), HasText("must have the strides [1]"));
  CHECK_THAT(refusal([](DLTensor& t) { t.byte_offset = 4; }), HasText("not aligned"));
  CHECK_THAT(refusal([](DLTensor& t) { t.device = {kDLCUDA, 0}; }), HasText("not in the memory of cpu"));
  CHECK_THAT(refusal([](DLTensor& t) { t.data = nullptr; }), HasText("has no data"));
  CHECK_THAT(refusal([&](DLTensor& t) { t.data = x.tensor.data; }), HasText("overlaps 'X'"));
  CHECK(status_of_launch(file.catalog.kernel("fill"), {&x.tensor}) == TW_BAD_TENSOR);
  CHECK(y.values == x.values);
}

TEST_CASE("a binary for a CPU with other features is not loaded") {
  deploy::Program program = fill_program(4);
  program.features = {"avx4096"};
  const Opened file(bundle_of({fill_winner(4, 0)}, {program}));
  const Vector x(4);
  const Vector y(4);
  CHECK(status_of_launch(file.catalog.kernel("fill"), {&x.tensor, &y.tensor}) == TW_UNSUPPORTED);
  CHECK_THAT(tw_last_error(), HasText("needs avx4096"));
  CHECK(tw_prepare(file.catalog.kernel("fill").get()) == TW_UNSUPPORTED);
}

}  // namespace
}  // namespace tw::test

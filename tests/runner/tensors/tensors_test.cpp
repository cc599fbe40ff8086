#include <cmath>
#include <cstring>
#include <numeric>
#include <set>

#include "compiler/source/error.h"
#include "runner/tensors/fill.h"
#include "runner/tensors/npy.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/tensor_values.h"

namespace tw::tensors {
namespace {

using namespace std::string_literals;
using test::Numbers;
using test::numbers_in;
using test::tensor_of;

std::string npy(const std::string& dict, const std::string& data, char version = 1) {
  const auto length = static_cast<uint32_t>(dict.size() + 1);
  return "\x93NUMPY"s + version + '\0' + std::string(reinterpret_cast<const char*>(&length), version == 1 ? 2 : 4) +
         dict + '\n' + data;
}

std::string dict(const std::string& descr, const std::string& shape, const std::string& fortran = "False") {
  return "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }";
}

template <class Number>
std::string bytes(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

Numbers read(const std::string& contents, std::string_view type, const std::vector<int64_t>& shape) {
  const test::ScratchFolder folder;
  const Tensor tensor = tensor_of(type, shape);
  read_npy(folder.write("x.npy", contents), tensor.view());
  return numbers_in(tensor.view());
}

std::string written(const Tensor& tensor) {
  const test::ScratchFolder folder;
  write_npy(folder.path() / "x.npy", tensor.view());
  return test::file_text(folder.path() / "x.npy");
}

TEST_CASE("every 16-bit float, and every tie between two, converts as the compiler's own code has it") {
  const ir::Type type = GENERATE(ir::kFloat16, ir::kBFloat16);
  const Tensor one({"", type, {1}});
  const auto encoded = [&](double value) {
    set_element(one.view(), 0, value);
    uint16_t bits = 0;
    std::memcpy(&bits, one.view().data, 2);
    return bits;
  };
  std::vector<uint16_t> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  const Numbers decoded = numbers_in({{"", type, {1 << 16}}, reinterpret_cast<std::byte*>(all.data())});
  int faults = 0;
  for (const uint16_t bits : all) {
    const double value = ir::decode_narrow_float(type, bits);
    faults += std::isnan(value) ? !std::isnan(decoded[bits]) : decoded[bits] != value || encoded(value) != bits;
    const double tie = (value + ir::decode_narrow_float(type, bits + 1)) / 2;
    for (const double near : {tie, std::nextafter(tie, 0), std::nextafter(tie, 2 * tie), value * 1.0004}) {
      faults += encoded(near) != ir::encode_narrow_float(type, near);
    }
  }
  CHECK(faults == 0);
}

TEST_CASE("conversions truncate floats, wrap integers and keep all 64 bits") {
  const auto converted = [](const Tensor& from, std::string_view type) {
    Tensor to = tensor_of(type, from.spec().shape);
    convert(from.spec().type, from.view().data, from.spec().element_count(), to.spec().type, to.view().data);
    return to;
  };
  const Tensor floats = tensor_of("float32", {3}, {-2.75, 0.5, 0});
  CHECK(numbers_in(converted(floats, "int16").view()) == Numbers{-2, 0, 0});
  CHECK(numbers_in(converted(floats, "bool").view()) == Numbers{1, 1, 0});
  CHECK(numbers_in(converted(tensor_of("int32", {2}, {-1, 384}), "uint8").view()) == Numbers{255, 128});

  const Tensor wide = tensor_of("int64", {1});
  const int64_t odd = (int64_t{1} << 60) + 1;
  encode(ir::kInt64, &odd, 1, wide.view().data);
  CHECK(numbers_in(converted(wide, "int32").view()) == Numbers{1});
}

TEST_CASE("a tensor is aligned, and one that no memory can hold is an error") {
  CHECK(reinterpret_cast<uintptr_t>(tensor_of("int8", {3}).view().data) % 64 == 0);
#ifndef __SANITIZE_ADDRESS__  // It ends the program instead.
  CHECK_THROWS_WITH(tensor_of("float32", {1 << 28, 1 << 28}), HasText("not enough memory for 'X'"));
#endif
}

TEST_CASE("random contents depend on the seed and the name, and have a mean of zero") {
  const auto random = [](const std::string& name, uint64_t seed, ir::Type type = ir::kFloat16) {
    const Tensor tensor({name, type, {10000}});
    fill_random(tensor.view(), seed);
    return numbers_in(tensor.view());
  };
  const Numbers a = random("A", 1);
  CHECK((a == random("A", 1)));
  CHECK((a != random("A", 2)));
  CHECK((a != random("B", 1)));
  CHECK((random("B", 1) != random("A", 2)));
  CHECK(std::abs(std::accumulate(a.begin(), a.end(), 0.0) / 10000) < 0.02);
  CHECK(std::abs(std::inner_product(a.begin(), a.end(), a.begin(), 0.0) / 10000 - 1.0 / 3) < 0.02);
  const Numbers integers = random("A", 1, ir::kInt32);
  CHECK(std::set(integers.begin(), integers.end()) == std::set<double>{-3, -2, -1, 0, 1, 2, 3});
}

TEST_CASE("poison is a NaN that a computed NaN is not mistaken for") {
  const Tensor tensor = tensor_of(GENERATE("float16", "bfloat16", "float32", "float64"), {3001});
  fill_poison(tensor.view());
  CHECK(is_poison(tensor.view(), 3000));
  CHECK(std::isnan(get_element(tensor.view(), 3000)));
  set_element(tensor.view(), 7, get_element(tensor.view(), 7) + 1);
  CHECK_FALSE(is_poison(tensor.view(), 7));
}

TEST_CASE("a written file has the bytes that NumPy writes") {
  CHECK(written(tensor_of("float16", {2, 3}, {1, 2, 3, 4, 5, 6})) ==
        "\x93NUMPY\x01\x00v\x00{'descr': '<f2', 'fortran_order': False, 'shape': (2, 3), }"s + std::string(58, ' ') +
            "\n\x00<\x00@\x00\x42\x00\x44\x00\x45\x00\x46"s);
  CHECK_THAT(written(tensor_of("uint8", {1}, {1})), HasText("'|u1', 'fortran_order': False, 'shape': (1,), }"));
  CHECK_THAT(written(tensor_of("bfloat16", {}, {1.5})), HasText("'<f4', 'fortran_order': False, 'shape': (), }"));
}

TEST_CASE("every type comes back from a file as it went in") {
  const char* type = GENERATE("bool", "int8", "uint16", "int32", "uint64", "float16", "bfloat16", "float32", "float64");
  for (const std::vector<int64_t>& shape : {std::vector<int64_t>{}, {0, 4}, {3, 100, 70}}) {
    const Tensor tensor = tensor_of(type, shape);
    fill_random(tensor.view(), 5);
    CHECK((read(written(tensor), type, shape) == numbers_in(tensor.view())));
  }
}

TEST_CASE("all versions, byte orders, axis orders and spellings of the header are read") {
  const std::string data = bytes<float>({1, 2});
  for (const char version : {1, 2, 3})
    CHECK(read(npy(dict("<f4", "(2,)"), data, version), "float32", {2}) == Numbers{1, 2});
  CHECK(read(npy("{ \"shape\":(1L,2L),\t\"fortran_order\" : False,\"descr\":\"=f4\"}", data), "float32", {1, 2}) ==
        Numbers{1, 2});
  CHECK(read(npy(dict(">i2", "(2,)"), "\x01\x02\xFF\xFE"), "int16", {2}) == Numbers{258, -2});
  CHECK(read(npy(dict("|i1", "(2, 3, 2)", "True"), bytes<int8_t>({0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11})), "int8",
             {2, 3, 2}) == Numbers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
}

TEST_CASE("another width is converted, and bfloat16 is also read as raw bits") {
  CHECK(read(npy(dict("<f8", "(2,)"), bytes<double>({0.1, -INFINITY})), "float16", {2}) ==
        Numbers{0.0999755859375, -INFINITY});
  CHECK(read(npy(dict("<i8", "(2,)"), bytes<int64_t>({-128, 127})), "int8", {2}) == Numbers{-128, 127});
  CHECK(read(npy(dict("<f4", "(1,)"), bytes<float>({3.14159F})), "bfloat16", {1}) == Numbers{3.140625});
  for (const char* descr : {"<u2", "<i2", "|V2", "<V2"}) {
    CHECK(read(npy(dict(descr, "(1,)"), bytes<uint16_t>({0x4049})), "bfloat16", {1}) == Numbers{3.140625});
  }
}

TEST_CASE("a file that does not suit its tensor is refused by name, with the cause") {
  const std::string data = bytes<float>({1, 2});
  const auto refuses = [](const std::string& contents, const std::string& cause, const char* type = "float16") {
    CHECK_THROWS_WITH(read(contents, type, {2}), HasText("x.npy: " + cause));
  };
  refuses("", "this is not a .npy file");
  refuses("1.0,2.0\n3.0,4.0\n", "this is not a .npy file");
  refuses("PK\x03\x04 and so on", "this is a zip archive");
  refuses(npy(dict("<f4", "(2,)"), data, 4), "version 4.0 of the .npy format is unknown");
  refuses("\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF"s, "the header claims 4294967295 bytes");
  refuses(npy(dict("<f4", "(2,)"), "").substr(0, 30), "the file ends inside its header");
  for (const char* shape : {"(-2,)", "(2 2)", "[2]", "(99999999999999999999,)", "(2,", "(2,), 'extra': 1"}) {
    refuses(npy(dict("<f4", shape), data), "the header is damaged");
  }
  refuses(npy("{'descr': '<f4', 'shape': (2,), }", data), "the header is damaged");
  refuses(npy(dict("<f4", "(1, 2)"), data), "wrong shape: the file holds float32[1, 2], but 'X' is float16[2]");
  refuses(npy(dict("<i4", "(2,)"), data), "wrong type: the file holds int32[2], but 'X' is float16[2]");
  refuses(npy(dict("<f4", "(2,)"), data), "wrong type", "int32");
  for (const std::string descr : {"<c8", "|O", "<U3", "<f16", "", "<f1"}) {
    refuses(npy(dict(descr, "(2,)"), data), "the element type '" + descr + "' is not supported");
  }
  refuses(npy("{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (2,), }", data),
          "the element type 'structured'");
  refuses(npy(dict("<f4", "(2,)"), data.substr(1)), "the file is truncated: its header promises 8 bytes");
  refuses(npy(dict("<f4", "(2,)"), data + data), "the file goes on past the array");
  refuses(npy(dict("<f4", "(2,)"), bytes<float>({1, 70000})), "the value 70000 does not fit in 'X'");
  refuses(npy(dict("<i4", "(2,)"), bytes<int32_t>({1, -1})), "the value -1 does not fit in 'X'", "uint32");
}

TEST_CASE("a file cut short anywhere is an error, and one with any byte changed is an error or an array") {
  const std::string good = npy(dict("<f4", "(2,)"), bytes<float>({1, 2}));
  for (size_t n = 0; n < good.size(); ++n) {
    CHECK_THROWS_AS(read(good.substr(0, n), "float32", {2}), Error);
    for (const char byte : {'\0', '\xFF', '\'', '9'}) {
      std::string damaged = good;
      damaged[n] = byte;
      try {
        const Numbers numbers = read(damaged, "float32", {2});
        if (n < good.size() - 8) CHECK(numbers == Numbers{1, 2});
      } catch (const Error& error) {
        CHECK_THAT(error.cause(), HasText("x.npy: "));
      }
    }
  }
}

TEST_CASE("the system's reason is given for a file that cannot be used") {
  const test::ScratchFolder folder;
  const Tensor tensor = tensor_of("float32", {1}, {1});
  CHECK_THROWS_WITH(read_npy(folder.path() / "none.npy", tensor.view()),
                    HasText("none.npy: cannot open the file: No such"));
  CHECK_THROWS_WITH(read_npy(folder.path(), tensor.view()), HasText("cannot read the file: Is a directory"));
  CHECK_THROWS_WITH(write_npy(folder.path() / "a/b.npy", tensor.view()), HasText("b.npy: cannot open the file"));
}

}  // namespace
}  // namespace tw::tensors

#include "runner/tensors/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>

#include "compiler/ir/integer.h"
#include "compiler/source/error.h"
#include "runner/tensors/elements.h"
#include "runner/tensors/npy_header.h"

namespace tw::tensors {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kChunk = 1 << 14;  // Elements converted at a time.

/// A file whose every fault is an Error that names it.
class File {
 public:
  File(const std::string& path, const char* mode) : path_(path), stream_(std::fopen(path.c_str(), mode)) {
    if (!stream_) fail_by_errno("open");
  }

  /// Whether the file still had that many bytes.
  bool read(void* bytes, size_t count) {
    if (std::fread(bytes, 1, count, stream_.get()) == count) return true;
    if (std::ferror(stream_.get()) != 0) fail_by_errno("read");
    return false;
  }

  void write(const void* bytes, size_t count) {
    if (std::fwrite(bytes, 1, count, stream_.get()) != count) fail_by_errno("write");
  }

  void finish_writing() {
    if (std::fclose(stream_.release()) != 0) fail_by_errno("write");
  }

  [[noreturn]] void fail(const std::string& cause, std::string hint = {}) const {
    throw Error({}, fmt::format("{}: {}", path_, cause), std::move(hint));
  }

 private:
  struct Close {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  [[noreturn]] void fail_by_errno(std::string_view action) const {
    fail(fmt::format("cannot {} the file: {}", action, std::generic_category().message(errno)));
  }

  std::string path_;
  std::unique_ptr<std::FILE, Close> stream_;
};

NpyHeader read_header(File& file) {
  constexpr uint32_t kMaxHeaderBytes = 1 << 20;
  std::string magic(kMagic.size(), '\0');
  if (!file.read(magic.data(), magic.size()) || magic != kMagic) {
    file.fail(magic.starts_with("PK") ? "this is a zip archive, such as a .npz file, and not a .npy file"
                                      : "this is not a .npy file",
              "save one array with numpy.save");
  }
  const auto read = [&](void* bytes, size_t count) {
    if (!file.read(bytes, count)) file.fail("the file ends inside its header");
  };
  std::array<uint8_t, 2> version{};
  read(version.data(), version.size());
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    file.fail(fmt::format("version {}.{} of the .npy format is unknown; 1.0 to 3.0 are read", version[0], version[1]));
  }
  uint32_t length = 0;
  read(&length, version[0] == 1 ? 2 : 4);
  if (length > kMaxHeaderBytes) file.fail(fmt::format("the header claims {} bytes; the limit is 1 MiB", length));
  std::string text(length, '\0');
  read(text.data(), length);
  std::optional<NpyHeader> header = parse_npy_header(text);
  if (!header) file.fail("the header is damaged: it is not a dict of 'descr', 'fortran_order' and 'shape'");
  return *header;
}

/// The type itself, or float32 for the floats that NumPy lacks.
ir::Type numpy_type(ir::Type type) { return type == ir::kBFloat16 || type.is_float8() ? ir::kFloat32 : type; }

/// The type that the file's elements are to be taken as. Fails unless the file suits the tensor.
ir::Type stored_type(const File& file, const NpyHeader& header, const TensorSpec& spec) {
  const std::string wanted = fmt::format("'{}' is {}", spec.name, type_and_shape(spec));
  // ml_dtypes saves a float8 as one of these, which do not say which it is.
  const bool is_raw_float8 = spec.type.is_float8() && (header.descr.ends_with("V1") || header.descr.ends_with("f1"));
  const std::optional<ir::Type> type = is_raw_float8 ? spec.type : type_of_descr(header.descr);
  if (!type) file.fail(fmt::format("the element type '{:.40}' is not supported; {}", header.descr, wanted));
  const std::string conflict =
      fmt::format("the file holds {}, but {}", type_and_shape({"", *type, header.shape}), wanted);
  if (header.shape != spec.shape) file.fail("wrong shape: " + conflict);
  if (numpy_type(spec.type) != spec.type && type->is_integer() && type->bits == spec.type.bits) return spec.type;
  if (type->is_float() != spec.type.is_float()) {
    file.fail("wrong type: " + conflict, fmt::format("save the array as {}", ir::to_string(numpy_type(spec.type))));
  }
  return *type;
}

/// Fails if a conversion changed an integer, or made a finite float infinite.
void check_fit(const File& file, const TensorView& before, const TensorView& after, int64_t count) {
  std::vector<double> old_values(count);
  std::vector<double> new_values(count);
  decode(before.spec.type, before.data, count, old_values.data());
  decode(after.spec.type, after.data, count, new_values.data());
  for (int64_t i = 0; i < count; ++i) {
    if (after.spec.type.is_float() ? std::isinf(old_values[i]) != std::isinf(new_values[i])
                                   : old_values[i] != new_values[i]) {
      file.fail(fmt::format("the value {} does not fit in '{}', which is {}", old_values[i], after.spec.name,
                            type_and_shape(after.spec)));
    }
  }
}

/// Fills `tensor` in the order of the file.
void read_elements(File& file, ir::Type type, bool big_endian, const TensorView& tensor) {
  const Tensor chunk({"", type, {kChunk}});
  std::byte* const bytes = chunk.view().data;
  const int size = type.bytes();
  const int64_t total = tensor.spec.element_count();
  for (int64_t first = 0; first < total; first += kChunk) {
    const int64_t count = std::min(kChunk, total - first);
    if (!file.read(bytes, count * size)) {
      file.fail(fmt::format("the file is truncated: its header promises {} bytes of data", total * size));
    }
    for (int64_t i = 0; big_endian && i < count; ++i) std::reverse(bytes + i * size, bytes + (i + 1) * size);
    std::byte* const place = tensor.data + first * tensor.spec.type.bytes();
    convert(type, bytes, count, tensor.spec.type, place);
    if (type != tensor.spec.type) check_fit(file, chunk.view(), {tensor.spec, place}, count);
  }
  if (file.read(bytes, 1)) file.fail("the file goes on past the array that its header describes");
}

void reorder_from_column_major(const TensorView& from, const TensorView& to) {
  const std::vector<int64_t>& shape = to.spec.shape;
  const int size = to.spec.type.bytes();
  const int64_t total = to.spec.element_count();
  for (int64_t source = 0; source < total; ++source) {
    int64_t rest = source;
    int64_t target = 0;
    for (const int64_t extent : shape) {
      target = target * extent + rest % extent;
      rest /= extent;
    }
    std::copy_n(from.data + source * size, size, to.data + target * size);
  }
}

}  // namespace

void read_npy(const std::string& path, const TensorView& tensor) {
  File file(path, "rbe");
  const NpyHeader header = read_header(file);
  const ir::Type type = stored_type(file, header, tensor.spec);
  const bool big_endian = header.descr.starts_with('>');
  if (!header.fortran_order) return read_elements(file, type, big_endian, tensor);
  const Tensor column_major(tensor.spec);
  read_elements(file, type, big_endian, column_major.view());
  reorder_from_column_major(column_major.view(), tensor);
}

std::vector<int64_t> npy_shape(const std::string& path) {
  File file(path, "rbe");
  return read_header(file).shape;
}

void write_npy(const std::string& path, const TensorView& tensor) {
  const ir::Type type = numpy_type(tensor.spec.type);
  // Version 1.0: the magic, two bytes of version and two of length, then text up to a multiple of 64 bytes.
  constexpr int64_t kPrefix = kMagic.size() + 4;
  std::string text = to_string(NpyHeader{.descr = descr_of(type), .shape = tensor.spec.shape});
  text.resize(ir::round_up(kPrefix + text.size() + 1, 64) - kPrefix - 1, ' ');
  text += '\n';
  const std::array<uint16_t, 2> version_and_length = {1, static_cast<uint16_t>(text.size())};

  File file(path, "wbe");
  file.write(kMagic.data(), kMagic.size());
  file.write(version_and_length.data(), sizeof version_and_length);
  file.write(text.data(), text.size());
  const Tensor chunk({"", type, {kChunk}});
  const int64_t total = tensor.spec.element_count();
  for (int64_t first = 0; first < total; first += kChunk) {
    const int64_t count = std::min(kChunk, total - first);
    convert(tensor.spec.type, tensor.data + first * tensor.spec.type.bytes(), count, type, chunk.view().data);
    file.write(chunk.view().data, count * type.bytes());
  }
  file.finish_writing();
}

}  // namespace tw::tensors

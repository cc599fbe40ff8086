#include "tests/runner/stand_in/image.h"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <sstream>
#include <string_view>

namespace tw::stand_in {
namespace {

template <class T>
T read(const char* bytes, size_t index = 0) {
  T value;
  std::memcpy(&value, bytes + index * sizeof(T), sizeof(T));
  return value;
}

class Cubin {
 public:
  explicit Cubin(const char* bytes) : bytes_(bytes), header_(read<Elf64_Ehdr>(bytes)) {
    const char* names = bytes + section(header_.e_shstrndx).sh_offset;
    for (size_t index = 0; index < header_.e_shnum; ++index) sections_[names + section(index).sh_name] = section(index);
  }

  std::string ptx() const {
    std::string text(contents(".nv_debug_ptx_txt"));
    std::ranges::replace(text, '\0', '\n');
    return text;
  }

  /// .nv.info is a list of records. Those of format 4 are as long as they say, and the others have 4 bytes.
  std::map<std::string, Image::Resources> kernels(int capability) const {
    struct Record {
      uint8_t format;
      uint8_t attribute;
      uint16_t bytes;
    };
    constexpr uint8_t kRegisterCount = 0x2f;  // Of a symbol's number and the count.

    std::map<std::string, Image::Resources> kernels;
    for (std::string_view rest = contents(".nv.info"); !rest.empty();) {
      const auto record = read<Record>(rest.data());
      if (record.attribute == kRegisterCount) {
        const std::string name = symbol(read<uint32_t>(rest.data(), 1));
        kernels[name] = {read<int>(rest.data(), 2), shared_bytes(name, capability)};
      }
      rest.remove_prefix(sizeof(record) + (record.format == 4 ? record.bytes : 0));
    }
    return kernels;
  }

 private:
  Elf64_Shdr section(size_t index) const { return read<Elf64_Shdr>(bytes_ + header_.e_shoff, index); }

  std::string_view contents(const std::string& name) const {
    const auto found = sections_.find(name);
    if (found == sections_.end()) return {};
    return {bytes_ + found->second.sh_offset, found->second.sh_size};
  }

  std::string symbol(size_t index) const {
    return contents(".strtab").data() + read<Elf64_Sym>(contents(".symtab").data(), index).st_name;
  }

  /// From sm_90 on, the section includes the KiB that the system keeps.
  int shared_bytes(const std::string& kernel, int capability) const {
    const auto found = sections_.find(".nv.shared." + kernel);
    if (found == sections_.end()) return 0;
    return std::max(0, static_cast<int>(found->second.sh_size) - (capability >= 90 ? 1024 : 0));
  }

  const char* bytes_;
  Elf64_Ehdr header_;
  std::map<std::string, Elf64_Shdr> sections_;
};

void read_target(Image& image) {
  constexpr std::string_view kDirective = ".target sm_";
  const size_t start = image.ptx.find(kDirective);
  if (start == std::string::npos) return;
  std::istringstream text(image.ptx.substr(start + kDirective.size(), 8));
  text >> image.capability;
  image.is_specific = text.peek() == 'a';
}

}  // namespace

std::optional<Image> read_image(const void* bytes) {
  const auto* text = static_cast<const char*>(bytes);
  if (std::strncmp(text, ELFMAG, SELFMAG) != 0) {
    Image image{.ptx = text};
    read_target(image);
    return image.capability > 0 ? std::optional(image) : std::nullopt;
  }
  if (read<Elf64_Ehdr>(text).e_machine != EM_CUDA) return std::nullopt;
  const Cubin cubin(text);
  Image image{.ptx = cubin.ptx(), .is_cubin = true};
  read_target(image);
  image.kernels = cubin.kernels(image.capability);
  return image;
}

}  // namespace tw::stand_in

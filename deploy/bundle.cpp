#include "deploy/bundle.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <bit>
#include <cstring>

#include "deploy/json.h"
#include "results/hash.h"

namespace tw::deploy {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Origin, kernel, file, device, threads, hashes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Table::Column, name, is_size, is_ranged, fallback, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Table::Signature::Tensor, name, dtype, is_result, axes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Table::Signature, cells, tensors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Table, origin, columns, configs, formulas, compilers, signatures)

namespace {

constexpr uint64_t kCheckedAtOnce = uint64_t{4} << 20;
constexpr uint64_t kMostPartBytes = uint64_t{1} << 30;

struct Header {
  std::array<char, 8> mark;
  uint64_t version;
  uint64_t head_bytes;
  uint64_t array_bytes;
  uint64_t program_bytes;
  uint64_t checksum;  ///< Of the head and the arrays.
};

static_assert(std::endian::native == std::endian::little);
static_assert(sizeof(Header) == 48 && sizeof(Bundle::Place) == 24 && sizeof(Table::Entry) == 12 &&
              sizeof(Table::Choice) == 40);

template <typename Item>
void put_array(std::string& bytes, const std::vector<Item>& items) {
  const uint64_t count = items.size();
  bytes.append(reinterpret_cast<const char*>(&count), sizeof(count));
  if (count > 0) bytes.append(reinterpret_cast<const char*>(items.data()), count * sizeof(Item));
}

template <typename Item>
void take_array(std::string_view& bytes, std::vector<Item>& items) {
  uint64_t count = 0;
  require_sound(bytes.size() >= sizeof(count), "an array is missing");
  std::memcpy(&count, bytes.data(), sizeof(count));
  bytes.remove_prefix(sizeof(count));
  require_sound(count <= bytes.size() / sizeof(Item), "an array is cut short");
  items.resize(count);
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(items.data()), count * sizeof(Item)));
}

Refusal damaged_bundle(const std::string& path, std::string_view fault) {
  return {TW_BAD_FILE, fmt::format("the bundle {} is damaged: {}", path, fault)};
}

}  // namespace

std::string bundle_bytes(const std::vector<Table>& tables, const std::vector<std::string>& programs) {
  Header header{.version = kBundleVersion};
  kBundleMark.copy(header.mark.data(), header.mark.size());
  std::vector<Bundle::Place> places;
  for (const std::string& program : programs) {
    places.push_back({header.program_bytes, program.size(), results::checksum_of(program)});
    header.program_bytes += program.size();
  }
  std::string index = text_of({{"tables", tables}});
  header.head_bytes = index.size();
  put_array(index, places);
  for (const Table& table : tables) {
    put_array(index, table.cells);
    put_array(index, table.entries);
    put_array(index, table.choices);
  }
  header.array_bytes = index.size() - header.head_bytes;
  header.checksum = results::checksum_of(index);
  std::string bytes = std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + index;
  for (const std::string& program : programs) bytes += program;
  return bytes;
}

Bundle::Bundle(launch::Descriptor file, std::string path) : file_(std::move(file)), path_(std::move(path)) {
  try {
    open();
  } catch (const Json::exception& error) {
    throw damaged_bundle(path_, error.what());
  } catch (const Refusal& refusal) {
    if (refusal.status() == TW_BAD_FILE) throw damaged_bundle(path_, refusal.what());
    throw Refusal(TW_BAD_FILE, refusal.what());
  }
}

void Bundle::open() {
  Header header{};
  read(0, sizeof(header)).copy(reinterpret_cast<char*>(&header), sizeof(header));
  if (header.version > kBundleVersion) {
    throw Refusal(TW_UNSUPPORTED,
                  fmt::format("the bundle {} is from a newer Tilewright: its version is {}, and this one reads {}",
                              path_, header.version, kBundleVersion));
  }
  require_sound(header.version > 0 && std::max(header.head_bytes, header.array_bytes) <= kMostPartBytes,
                "its header is altered");
  struct stat status {};
  require_sound(fstat(file_.get(), &status) == 0, "its size is unknown");
  const auto file_bytes = static_cast<uint64_t>(status.st_size);
  first_program_ = sizeof(header) + header.head_bytes + header.array_bytes;
  require_sound(file_bytes >= first_program_ && file_bytes - first_program_ >= header.program_bytes, "it is truncated");
  require_sound(file_bytes - first_program_ == header.program_bytes, "it is longer than its header says");

  const std::string index = read(sizeof(header), header.head_bytes + header.array_bytes);
  require_sound(results::checksum_of(index) == header.checksum, "its checksum is wrong");
  read_index(std::string_view(index).substr(0, header.head_bytes), std::string_view(index).substr(header.head_bytes));
  uint64_t end = 0;
  for (size_t program = 0; program < places_.size(); ++program) {
    const Place& place = places_[program];
    require_sound(place.offset == end && place.bytes <= std::min(header.program_bytes - end, kMostPartBytes),
                  "a program is out of place");
    end += place.bytes;
    if (end <= kCheckedAtOnce) checked_program(program);
  }
}

void Bundle::read_index(std::string_view head, std::string_view arrays) {
  parse_json(head).at("tables").get_to(tables_);
  take_array(arrays, places_);
  for (Table& table : tables_) {
    take_array(arrays, table.cells);
    take_array(arrays, table.entries);
    take_array(arrays, table.choices);
    require_sound(table, places_.size());
  }
}

std::string Bundle::read(uint64_t offset, uint64_t bytes) const {
  std::string part(bytes, '\0');
  require_sound(pread(file_.get(), part.data(), bytes, static_cast<off_t>(offset)) == static_cast<ssize_t>(bytes),
                "it is truncated");
  return part;
}

std::string Bundle::checked_program(size_t index) const {
  std::string bytes = read(first_program_ + places_[index].offset, places_[index].bytes);
  require_sound(results::checksum_of(bytes) == places_[index].checksum, "a program's checksum is wrong");
  return bytes;
}

std::string Bundle::program(size_t index) const {
  try {
    return checked_program(index);
  } catch (const Refusal& refusal) {
    throw damaged_bundle(path_, refusal.what());
  }
}

}  // namespace tw::deploy

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "deploy/table.h"
#include "runner/launch/descriptor.h"

// The file that `tune export` writes. docs/deploy.md has its format.
namespace tw::deploy {

inline constexpr uint32_t kBundleVersion = 1;
inline constexpr std::string_view kBundleMark = "TWBUNDLE";

/// `programs` are as `to_bytes` gives them, and the tables' choices count them from 0.
std::string bundle_bytes(const std::vector<Table>& tables, const std::vector<std::string>& programs);

/// Its methods throw Refusal.
class Bundle {
 public:
  /// Checks the tables, and the programs within the first few MiB. The others are checked when they are read.
  Bundle(launch::Descriptor file, std::string path);

  std::vector<Table> take_tables() { return std::move(tables_); }
  size_t programs() const { return places_.size(); }
  uint64_t checksum(size_t program) const { return places_[program].checksum; }
  std::string program(size_t index) const;

  struct Place {
    uint64_t offset = 0;  ///< From the first program.
    uint64_t bytes = 0;
    uint64_t checksum = 0;
  };

 private:
  void open();
  void read_index(std::string_view head, std::string_view arrays);
  std::string read(uint64_t offset, uint64_t bytes) const;
  std::string checked_program(size_t index) const;

  launch::Descriptor file_;
  std::string path_;
  uint64_t first_program_ = 0;
  std::vector<Table> tables_;
  std::vector<Place> places_;
};

}  // namespace tw::deploy

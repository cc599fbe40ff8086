#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "deploy/advice.h"

// Winners in the form that lookups need: flat arrays, which a bundle holds as they are.
namespace tw::deploy {

/// Where a set of winners comes from.
struct Origin {
  std::string kernel;  ///< The function's name.
  std::string file;    ///< Without its folder.
  std::string device;  ///< As the store names the model.
  int threads = 0;
  /// The hash of that file and of each that it imported, by their paths from its folder. Empty if unknown.
  std::map<std::string, std::string> hashes;
  std::string folder;  ///< Where the file was; empty in a bundle.
};

/// A tensor that a launch takes.
struct TensorForm {
  enum class Role : uint8_t { Input, Written, Result, Scratch };  ///< As tw_role.

  std::string name;
  std::string dtype;
  Role role = Role::Input;
  std::vector<std::string> shape;  ///< Formulas of the sizes.
  std::vector<int64_t> strides;    ///< Empty if it is dense and row-major.
};

/// A problem that has a winner.
struct Tuned {
  Origin origin;
  std::string arguments;  ///< A JSON object, with the globals.
  std::string compiler;
  Advice advice;
  std::vector<TensorForm> tensors;  ///< Only if some option has a program.
  std::vector<std::string> ranged;  ///< The sizes that its programs take at run time.
};

inline constexpr size_t kMostColumns = 96;
inline constexpr int64_t kAbsent = INT64_MIN;
/// A problem: for each column, a size, or the index of another argument among its column's values.
using Row = std::array<int64_t, kMostColumns>;

struct Table {
  struct Column {
    std::string name;
    bool is_size = false;
    bool is_ranged = false;           ///< Whether some binary takes it at run time.
    int64_t fallback = kAbsent;       ///< The cell of a problem that does not name it.
    std::vector<std::string> values;  ///< As JSON.
  };

  struct Entry {
    uint32_t first = 0;  ///< Of its choices.
    uint32_t count = 0;
    uint32_t compiler = 0;
  };

  /// An Option, with its texts by number.
  struct Choice {
    double time_us = 0;
    double us_per_work = 0;
    uint32_t config = 0;
    uint32_t condition = 0;
    uint32_t work = 0;
    int32_t program = -1;
    uint64_t is_ranged = 0;
  };

  /// How tensors tell a problem, for the entries that differ only in their sizes.
  struct Signature {
    struct Tensor {
      std::string name;
      std::string dtype;
      bool is_result = false;
      std::vector<int> axes;  ///< For each, the column whose size it is, or -1.
    };
    std::vector<int64_t> cells;   ///< Those that the entries share; else kAbsent.
    std::vector<Tensor> tensors;  ///< Less the scratch.
  };

  Origin origin;
  std::vector<Column> columns;
  std::vector<std::string> configs;
  std::vector<std::string> formulas;
  std::vector<std::string> compilers;
  std::vector<Signature> signatures;
  std::vector<int64_t> cells;  ///< A row for each entry.
  std::vector<Entry> entries;
  std::vector<Choice> choices;

  const int64_t* row(size_t entry) const { return cells.data() + entry * columns.size(); }
};

/// One for each kernel, device and text of the kernel, in the order of their first problems. Of problems that differ
/// only in spelling, the faster counts. Throws Refusal.
std::vector<Table> make_tables(const std::vector<Tuned>& problems);

/// Throws Refusal unless every number in it points to something.
void require_sound(const Table& table, size_t programs);

}  // namespace tw::deploy

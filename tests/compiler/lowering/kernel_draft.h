#pragma once

#include <fmt/core.h>

#include <functional>
#include <random>
#include <string>
#include <vector>

namespace tw::test::draft {

using Shape = std::vector<int>;
using Texts = std::vector<std::string>;

struct Type {
  std::string_view name;
  int most;  ///< It holds every integer up to this magnitude, or for bool gives each a meaning.
  bool is_float;

  bool operator==(const Type&) const = default;
};

/// No value is larger, so that a float32 which is off by one is outside every tolerance.
inline constexpr int kMost = 100000;
/// The largest magnitude in an input tensor.
inline constexpr int kSmall = 3;

inline constexpr Type kE4m3{"float8_e4m3fn", 16, true};
inline constexpr Type kE5m2{"float8_e5m2", 8, true};
inline constexpr Type kFloat16{"float16", 2048, true};
inline constexpr Type kBfloat16{"bfloat16", 256, true};
inline constexpr Type kFloat32{"float32", kMost, true};
inline constexpr Type kInt8{"int8", 127, false};
inline constexpr Type kInt32{"int32", kMost, false};
inline constexpr Type kInt64{"int64", kMost, false};
inline constexpr Type kBool{"bool", kMost, false};

enum class Scope : uint8_t { Shared, Fragment, Global };

/// A buffer of integers whose magnitudes never pass `bound`.
struct Tile {
  std::string name;
  Shape shape;
  Type type;
  Scope scope;
  int bound;
  std::string storage;  ///< The name of the tile that it is a reshape of, or its own.
};

int element_count(const Shape& shape);
std::string joined(const Texts& texts);
std::string joined(const Shape& shape);

/// A random kernel while it is written: its text, its tensors, and the tiles that are in scope and initialised.
class Draft {
 public:
  explicit Draft(unsigned seed) : random_(seed), is_tidy_(one_in(3)) {}

  int below(size_t count) { return static_cast<int>(random_() % count); }
  bool one_in(int count) { return below(count) == 0; }
  /// Whether this kernel leans to what the fastest paths need: whole warpgroups, aligned tiles and plain copies.
  bool is_tidy() const { return is_tidy_; }
  /// As `one_in`, for what would leave those paths.
  bool awkward(int count) { return one_in(is_tidy_ ? 5 * count : count); }
  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }
  /// A type that holds values up to `bound`. Only a cast may have bool as its destination.
  Type type_for(int bound, bool may_be_bool = false);
  Scope any_scope() { return one_in(3) ? Scope::Shared : Scope::Fragment; }

  std::string fresh(std::string_view stem) { return fmt::format("{}{}", stem, names_++); }
  int name_count() const { return names_; }
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    body_ += std::string(4 * depth_, ' ') + fmt::format(format, std::forward<Arguments>(arguments)...) + "\n";
  }
  /// Writes `header:` and under it `body`. Tiles that are added there are written out if nothing has read them.
  void block(const std::string& header, const std::function<void()>& body);
  /// A block that runs up to `count` times, with `counter` as the number of the turn.
  void repeated(const std::string& header, const std::string& counter, int count, const std::function<void()>& body);

  /// The number of the present block of the grid and turn of the loops, below `turns()`.
  const std::string& turn() const { return turn_; }
  int turns() const { return turns_; }

  /// A new parameter.
  std::string tensor(std::string_view stem, const Shape& shape, const Type& type);
  /// A new tile, which is not in `tiles()` until it is added.
  Tile allocate(const Shape& shape, const Type& type, Scope scope, int bound);
  Tile add(const Tile& tile);
  const std::vector<Tile>& tiles() const { return tiles_; }
  /// The tile's name, for code that passes all of its values on.
  const std::string& consume(const Tile& tile);
  /// Notes that the tile has values which nothing has read.
  void touch(const Tile& tile);
  /// Copies the tile to a place in a new tensor that belongs to this turn.
  void write_out(const Tile& tile);

  std::string text() const;

 private:
  std::mt19937 random_;
  bool is_tidy_;
  int names_ = 0;
  int depth_ = 1;
  std::string parameters_;
  std::string body_;
  std::string turn_ = "0";
  int turns_ = 1;
  std::vector<Tile> tiles_;
  std::vector<std::pair<std::string, int>> unread_;  ///< With the depth at which a read counts.
};

}  // namespace tw::test::draft

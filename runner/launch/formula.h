#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tw::launch {

/// Integer arithmetic on sizes, kept as data. Its text is in postfix, with spaces between the words: "M 63 + 64 //".
/// The operators are Python's + - * // % << >> & | ^ == != < <= > >=, with "<?" for min and ">?" for max.
class Formula {
 public:
  /// Nothing if the text is no formula of those names.
  static std::optional<Formula> parse(std::string_view text, std::span<const std::string> names);

  /// `values` has one for each name. Nothing after an overflow or a division by zero.
  std::optional<int64_t> operator()(const int64_t* values) const {
    int64_t value = 0;
    return evaluate(values, value) ? std::optional(value) : std::nullopt;
  }

  bool holds(const int64_t* values) const { return (*this)(values).value_or(0) != 0; }

 private:
  enum class Op : uint8_t { Push, Add, Sub, Mul, Div, Mod, Shl, Shr, And, Or, Xor, Eq, Ne, Lt, Le, Gt, Ge, Min, Max };
  enum class Operand : uint8_t { Stack, Number, Name };
  struct Step {
    Op op;
    Operand operand;  ///< Where the right operand is.
    int64_t number;
    // A name stands for ((name + addend) >> shift) * scale, which is how tiles are counted.
    int32_t addend = 0;
    uint8_t shift = 0;
    int16_t scale = 1;
  };

  /// An optional would be returned through memory, which costs as much as a short formula.
  bool evaluate(const int64_t* values, int64_t& value) const;
  void append(Op op);
  void fold_into_name();

  std::vector<Step> steps_;
};

}  // namespace tw::launch

#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/python/value.h"
#include "compiler/source/span.h"

// Watched integers are ints like any other, but each carries the formula that gave it. So one evaluation also tells
// for which other values it would have gone the same way.
//
// A formula is in postfix, with spaces between its words: "M 63 + 64 //". The operators are Python's binary ones.
namespace tw::python {

/// Something that an evaluation took to be true.
struct Decision {
  std::string formula;
  bool is_required = false;  ///< Whether an `assert` or a `raise` hangs on it, and not only the way that was taken.
  Span place;
};

class Watch {
 public:
  std::set<std::string> names;  ///< The arguments to watch.

  /// Among them, that each `a // b` that left no remainder leaves none, unless it rounds up or `a % b` was taken too:
  /// a kernel that counts its tiles so would skip the last.
  std::vector<Decision> decisions() const;

  /// The value of that argument, which is watched if it is an int and one of `names`.
  Value argument(const std::string& name, Value value);
  /// `result`, with the formula that it has as `left op right`.
  Value combined(Interpreter& py, Operator op, Value left, Value right, Value result);

  // These note what has just been made of a value, if it is watched.
  void took_truth(Interpreter& py, Value value);
  void took_number(Interpreter& py, Value value);

  void require(Interpreter& py, std::string formula);

  /// While it lives, decisions are required ones if `is_on`.
  class Requiring {
   public:
    Requiring(Watch& watch, bool is_on) : watch_(watch), was_on_(watch.is_requiring_) { watch.is_requiring_ |= is_on; }
    ~Requiring() { watch_.is_requiring_ = was_on_; }
    Requiring(const Requiring&) = delete;
    Requiring& operator=(const Requiring&) = delete;

   private:
    Watch& watch_;
    bool was_on_;
  };

 private:
  void decide(Interpreter& py, std::string formula, bool is_required);
  void note_division(Interpreter& py, Operator op, Value left, Value right);

  std::deque<std::string> formulas_;
  std::vector<Decision> decisions_;
  std::map<std::string, std::optional<Span>> divisions_;  ///< By "a b". Nothing once the remainder was taken.
  std::set<std::pair<std::string, bool>> decided_;
  bool is_requiring_ = false;
};

/// Of an int or a bool: its formula, or else its digits.
std::string formula_of(Value value);

/// Whether one of an `if` statement's branches raises at once, so that it serves as an `assert`.
bool guards_a_raise(const Node& statement);

}  // namespace tw::python

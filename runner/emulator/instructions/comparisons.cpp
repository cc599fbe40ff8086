#include "runner/emulator/instructions/sets.h"

namespace tw::emulator {
namespace {

enum Outcome : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

template <class T>
Outcome outcome_of(T a, T b) {
  return a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered;
}

/// The outcomes for which the comparison holds.
int take_comparison(Decoder& decoder) {
  static const std::map<std::string_view, int> ordered = {{"lt", kLess},
                                                          {"lo", kLess},
                                                          {"le", kLess | kEqual},
                                                          {"ls", kLess | kEqual},
                                                          {"eq", kEqual},
                                                          {"ne", kLess | kGreater},
                                                          {"gt", kGreater},
                                                          {"hi", kGreater},
                                                          {"ge", kGreater | kEqual},
                                                          {"hs", kGreater | kEqual},
                                                          {"num", kLess | kEqual | kGreater},
                                                          {"nan", kUnordered}};
  for (const auto& [name, outcomes] : ordered) {
    if (decoder.take(name)) return outcomes;
    if (decoder.take(std::string(name) + "u")) return outcomes | kUnordered;
  }
  return 0;
}

/// The part of `a, b, c` in `setp` and `set`: whether an element of `a` and `b` compares so, combined with `c`.
class Comparison {
 public:
  Comparison(Decoder& decoder, const Type& type)
      : type_(type),
        outcomes_(take_comparison(decoder)),
        flushes_(decoder.take("ftz")),
        a_(decoder.source(1, type)),
        b_(decoder.source(2, type)) {
    decoder.require(outcomes_ != 0);
    const std::string_view logic = decoder.take_any({"and", "or", "xor"});
    logic_ = logic.empty() ? 'o' : logic[0];
    other_ = logic.empty() ? Condition{decoder.rows.constant(0), false} : decoder.condition(3);
  }

  bool holds(Warp& warp, int lane, int element, bool inverted = false) const {
    const bool own = ((outcome(warp[a_][lane], warp[b_][lane], element) & outcomes_) != 0) != inverted;
    const bool other = ((warp[other_.reg][lane] & 1) != 0) != other_.negated;
    return logic_ == 'a' ? own && other : logic_ == 'o' ? own || other : own != other;
  }

 private:
  Outcome outcome(uint64_t a, uint64_t b, int element) const {
    if (type_.is_signed()) return outcome_of<int64_t>(type_.extend(a), type_.extend(b));
    if (!type_.is_float()) return outcome_of(type_.extend(a), type_.extend(b));
    const double x = type_.decode(a, element), y = type_.decode(b, element);
    return flushes_ ? outcome_of(type_.flush(x), type_.flush(y)) : outcome_of(x, y);
  }

  Type type_;
  int outcomes_;
  bool flushes_;
  Reg a_;
  Reg b_;
  char logic_ = 'o';
  Condition other_{};
};

Action set_predicate(Decoder& decoder) {
  const Type type = decoder.take_type();
  const bool has_two = decoder.operand(0).kind == Term::Kind::Pair;
  return [=, comparison = Comparison(decoder, type), to = decoder.destination_pair(0)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      const bool first = comparison.holds(warp, lane, 0);
      if (has_two) warp[to.second][lane] = comparison.holds(warp, lane, type.elements - 1, type.elements == 1) ? 1 : 0;
      warp[to.first][lane] = first ? 1 : 0;
    }
  };
}

Action set_number(Decoder& decoder) {
  const Type result = decoder.take_type();
  const Type type = decoder.take_type();
  const int bits = result.bytes() * 8 / type.elements;
  const uint64_t truth = result.is_float() ? result.encode(1) : ~uint64_t{0} >> (64 - bits);
  return [=, comparison = Comparison(decoder, type), to = decoder.destination(0)](Warp& warp, Lanes lanes) {
    for (const int lane : Each{lanes}) {
      uint64_t value = 0;
      for (int element = 0; element < type.elements; ++element) {
        if (comparison.holds(warp, lane, element)) value |= truth << bits * element;
      }
      warp[to][lane] = value;
    }
  };
}

Action select(Decoder& decoder) {
  return in_each_lane(decoder, 3, decoder.take_type(),
                      [negated = decoder.operand(3).negated](uint64_t a, uint64_t b, uint64_t c) {
                        return ((c & 1) != 0) != negated ? a : b;
                      });
}

}  // namespace

const InstructionSet& comparisons() {
  static const InstructionSet set = {{"setp", set_predicate}, {"set", set_number}, {"selp", select}};
  return set;
}

}  // namespace tw::emulator

#include <algorithm>
#include <cmath>

#include "runner/emulator/instructions/sets.h"

// Operations run on doubles, and the result is rounded to its type. For narrower types that is the correctly rounded
// one. An `.approx` instruction gives it too, where a chip may be off by a few units in the last place.
namespace tw::emulator {
namespace {

using Operation = double (*)(double, double, double);

Action compute(Decoder& decoder, const Type& type, size_t arity, Operation operation) {
  const Rounding rounding = decoder.take_rounding().value_or(Rounding::NearestEven);
  const bool flushes = decoder.take("ftz");
  const bool saturates = decoder.take("sat");
  const bool rectifies = decoder.take("relu");
  decoder.take_any({"approx", "full"});
  Action action = in_each_lane(decoder, arity, type, [=](uint64_t a, uint64_t b, uint64_t c) {
    uint64_t result = 0;
    for (int element = 0; element < type.elements; ++element) {
      const auto value = [&](uint64_t bits) {
        return flushes ? type.flush(type.decode(bits, element)) : type.decode(bits, element);
      };
      double number = operation(value(a), value(b), value(c));
      if (saturates) number = number > 0 ? std::min(number, 1.0) : 0;
      if (rectifies && number < 0) number = 0;
      uint64_t bits = type.encode(number, rounding);
      if (flushes) bits = type.encode(type.flush(type.decode(bits)));
      result |= bits << type.bits * element;
    }
    return result;
  });
  if (rounding == Rounding::NearestEven) return action;
  return [=](Warp& warp, Lanes lanes) {
    const ScopedRounding scope(rounding);
    action(warp, lanes);
  };
}

template <size_t arity, Operation operation>
Action plain(Decoder& decoder) {
  return compute(decoder, decoder.take_type(), arity, operation);
}

template <double (*function)(double)>
double of_first(double a, double, double) {
  return function(a);
}

double add(double a, double b, double) { return a + b; }
double subtract(double a, double b, double) { return a - b; }
double multiply(double a, double b, double) { return a * b; }
double divide(double a, double b, double) { return a / b; }
double negate(double a, double, double) { return -a; }
double reciprocal(double a, double, double) { return 1 / a; }
double reciprocal_root(double a, double, double) { return 1 / std::sqrt(a); }
double with_sign_of_first(double a, double b, double) { return std::copysign(b, a); }

Action multiply_add(Decoder& decoder) {
  const Type type = decoder.take_type();
  // Through a double, a float32 would be rounded twice.
  if (type != kF32) return compute(decoder, type, 3, [](double a, double b, double c) { return std::fma(a, b, c); });
  return compute(decoder, type, 3, [](double a, double b, double c) -> double {
    return std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
  });
}

/// -0 is less than +0.
template <bool wants_less, bool keeps_nan>
double extreme(double a, double b, double) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) == keeps_nan ? a : b;
  return (a == b ? std::signbit(a) : a < b) == wants_less ? a : b;
}

template <bool wants_less>
Action choose(Decoder& decoder) {
  decoder.require(decoder.count() == 3);
  const Operation operation = decoder.take("NaN") ? extreme<wants_less, true> : extreme<wants_less, false>;
  return compute(decoder, decoder.take_type(), 2, operation);
}

Action test_class(Decoder& decoder) {
  const std::string_view wanted = decoder.take_any({"finite", "infinite", "number", "notanumber"});
  const bool finite = wanted == "finite" || wanted == "number", infinite = wanted == "infinite" || wanted == "number";
  const Type type = decoder.take_type();
  return in_each_lane(decoder, 1, type, [=, nan = wanted == "notanumber"](uint64_t a, uint64_t, uint64_t) {
    return std::isnan(type.decode(a)) ? nan : std::isinf(type.decode(a)) ? infinite : finite;
  });
}

}  // namespace

const InstructionSet& floats() {
  static const InstructionSet set = {
      {"add", plain<2, add>},
      {"sub", plain<2, subtract>},
      {"mul", plain<2, multiply>},
      {"div", plain<2, divide>},
      {"fma", multiply_add},
      {"mad", multiply_add},
      {"neg", plain<1, negate>},
      {"abs", plain<1, of_first<std::fabs>>},
      {"min", choose<true>},
      {"max", choose<false>},
      {"rcp", plain<1, reciprocal>},
      {"sqrt", plain<1, of_first<std::sqrt>>},
      {"rsqrt", plain<1, reciprocal_root>},
      {"ex2", plain<1, of_first<std::exp2>>},
      {"lg2", plain<1, of_first<std::log2>>},
      {"sin", plain<1, of_first<std::sin>>},
      {"cos", plain<1, of_first<std::cos>>},
      {"tanh", plain<1, of_first<std::tanh>>},
      {"copysign", plain<2, with_sign_of_first>},
      {"testp", test_class},
  };
  return set;
}

}  // namespace tw::emulator

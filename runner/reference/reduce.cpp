#include "runner/reference/reduce.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/integer.h"
#include "runner/tensors/elements.h"

namespace tw::reference {
namespace {

using ir::Op;

/// The combination of the elements so far. Min and Max keep a NaN.
template <class Number>
class Total {
 public:
  Total(Op op, ir::Type type, Rounding& rounding) : op_(op), type_(type), rounding_(rounding) {}

  void add(Number term) {
    value_ = count_++ == 0 ? term : combined(term);
    if constexpr (std::is_same_v<Number, double>) squares_ += term * term;
  }

  Number result() const {
    if constexpr (std::is_same_v<Number, double>) {
      // One term beside zeros is exact.
      if (op_ == Op::Add && rounding_.jitters(Origin::Computed) && squares_ != value_ * value_) {
        const ir::Type sums = type_.is_narrow_float() ? ir::kFloat32 : type_;
        const double scale = std::max(std::abs(value_), std::sqrt(squares_));
        return rounding_.round(type_, rounding_.after_sum(sums, count_ - 1, value_, scale), Origin::Computed);
      }
    }
    return value_;
  }

 private:
  double combined(double term) const {
    if (op_ == Op::Add || std::isnan(term)) return value_ + term;
    return op_ == Op::Min ? std::min(value_, term) : std::max(value_, term);
  }

  int64_t combined(int64_t term) const {
    const auto a = static_cast<uint64_t>(value_);
    const auto b = static_cast<uint64_t>(term);
    const bool is_less = type_.code == ir::Type::Code::UInt ? b < a : term < value_;
    switch (op_) {
      case Op::Min: return is_less ? term : value_;
      case Op::Max: return is_less ? value_ : term;
      case Op::BitAnd: return value_ & term;
      case Op::BitOr: return value_ | term;
      case Op::BitXor: return value_ ^ term;
      default: return static_cast<int64_t>(a + b);
    }
  }

  Op op_;
  ir::Type type_;
  Rounding& rounding_;
  Number value_ = 0;
  double squares_ = 0;
  int64_t count_ = 0;
};

/// A tile's elements, cast to `type`.
template <class Number>
std::vector<Number> numbers_of(const Machine& machine, const Box& tile, ir::Type type) {
  const int64_t count = ir::product(tile.extents);
  std::vector<std::byte> elements(count * type.bytes());
  tensors::convert(machine.storage(tile.buffer).type, machine.address(tile.buffer, 0), count, type, elements.data());
  std::vector<Number> numbers(count);
  tensors::decode(type, elements.data(), count, numbers.data());
  return numbers;
}

template <class Number>
void combine(Machine& machine, const Step& step) {
  const Combination& how = step.combination;
  const Box& source = step.boxes.front();
  const Box& destination = step.boxes.back();
  const ir::Type type = machine.storage(destination.buffer).type;
  const std::vector<Number> terms = numbers_of<Number>(machine, source, type);
  std::vector<Number> results = numbers_of<Number>(machine, destination, type);
  machine.spend(200 + 3 * std::ssize(terms), step.span);

  const int64_t length = source.extents[how.axis];
  const int64_t stride = ir::product({source.extents.begin() + how.axis + 1, source.extents.end()});
  const bool drops_sign = how.of_magnitudes && type.code != ir::Type::Code::UInt;
  for (int64_t line = 0; line < std::ssize(terms) / length; ++line) {
    Total<Number> total(how.op, type, machine.rounding());
    if (how.keeps) total.add(results[line]);
    for (int64_t n = 0; n < length; ++n) {
      const int64_t index = (line / stride * length + (how.reverse ? length - 1 - n : n)) * stride + line % stride;
      total.add(drops_sign ? std::abs(terms[index]) : terms[index]);
      if (step.kind == Step::Kind::Scan) results[index] = total.result();
    }
    if (step.kind == Step::Kind::Reduce) results[line] = total.result();
  }
  tensors::encode(type, results.data(), std::ssize(results), machine.address(destination.buffer, 0));
}

}  // namespace

void run_reduce_or_scan(Machine& machine, const Step& step) {
  if (machine.storage(step.boxes.back().buffer).type.is_float()) return combine<double>(machine, step);
  combine<int64_t>(machine, step);
}

}  // namespace tw::reference

#include "compiler/ir/linear.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/integer.h"

namespace tw::ir {
namespace {

/// `a + b * c`, wrapping as the machine would.
int64_t add_product(int64_t a, int64_t b, int64_t c) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b) * static_cast<uint64_t>(c));
}

}  // namespace

void Linear::add(const Linear& other, int64_t scale) {
  offset = add_product(offset, other.offset, scale);
  for (const Term& term : other.terms) {
    auto same = std::ranges::find_if(terms, [&](const Term& own) { return equal(own.atom, term.atom); });
    if (same == terms.end()) same = terms.insert(same, {term.atom, 0});
    same->scale = add_product(same->scale, term.scale, scale);
    if (same->scale == 0) terms.erase(same);
  }
}

Expr Linear::sole_atom() const {
  return terms.size() == 1 && terms[0].scale == 1 && offset == 0 ? terms[0].atom : Expr();
}

int64_t Linear::divisor() const {
  int64_t result = offset;
  for (const Term& term : terms) result = std::gcd(result, term.scale);
  return std::abs(result);
}

std::pair<Linear, Linear> Linear::split(int64_t factor) const {
  Linear high{{}, floor_div(offset, factor)};
  Linear low{{}, floor_mod(offset, factor)};
  for (const Term& term : terms) {
    if (term.scale % factor == 0) {
      high.terms.push_back({term.atom, term.scale / factor});
    } else {
      low.terms.push_back(term);
    }
  }
  return {std::move(high), std::move(low)};
}

Expr Linear::to_expr(Type type, const Span& span) const {
  std::vector<Term> sorted = terms;
  std::ranges::stable_sort(sorted, std::greater(), &Term::scale);
  const bool offset_leads = sorted.empty() || sorted[0].scale < 0;
  Expr sum = int_constant(offset_leads ? offset : 0, type, span);
  const auto append = [&](const Expr& atom, int64_t scale) {
    const Expr size = int_constant(scale < 0 ? add_product(0, scale, -1) : scale, type, span);
    sum = binary(scale < 0 ? Op::Sub : Op::Add, sum, binary(Op::Mul, cast(type, atom), size, span), span);
  };
  for (const Term& term : sorted) append(term.atom, term.scale);
  if (!offset_leads && offset != 0) append(int_constant(1, type, span), offset);
  return sum;
}

}  // namespace tw::ir

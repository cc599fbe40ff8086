#include "compiler/language/linear_form.h"

#include <algorithm>

namespace tw::language {
namespace {

using ir::Op;

/// `sum += factor * value`; false if that overflows.
bool accumulate(int64_t& sum, int64_t factor, int64_t value) {
  int64_t product = 0;
  return !__builtin_mul_overflow(factor, value, &product) && !__builtin_add_overflow(sum, product, &sum);
}

/// `sum += factor * form`; false if that overflows or has too many terms to be of use.
bool accumulate(LinearForm& sum, int64_t factor, const LinearForm& form) {
  constexpr size_t kMaxTerms = 32;
  for (const LinearForm::Term& term : form.terms) {
    auto same = std::ranges::find_if(sum.terms, [&](const auto& other) { return ir::equal(other.atom, term.atom); });
    if (same == sum.terms.end()) same = sum.terms.insert(same, {term.atom, 0});
    if (!accumulate(same->factor, factor, term.factor)) return false;
    if (same->factor == 0) sum.terms.erase(same);
  }
  return sum.terms.size() <= kMaxTerms && accumulate(sum.constant, factor, form.constant);
}

}  // namespace

LinearForm linear_form(const ir::Expr& index, const LinearForms& known) {
  if (const auto value = ir::as_int(index)) return {{}, *value};
  if (const auto form = known.find(index.get()); form != known.end()) return form->second;
  const auto operand = [&](size_t n) { return linear_form(index->args[n], known); };
  if (index->op == Op::Cast && index->args[0]->type == ir::kInt32) return operand(0);

  LinearForm form;
  bool is_linear = false;
  if (index->op == Op::Add || index->op == Op::Sub) {
    form = operand(0);
    is_linear = accumulate(form, index->op == Op::Add ? 1 : -1, operand(1));
  } else if (index->op == Op::Neg) {
    is_linear = accumulate(form, -1, operand(0));
  } else if (index->op == Op::Mul) {
    const LinearForm a = operand(0);
    const LinearForm b = operand(1);
    is_linear = a.terms.empty() ? accumulate(form, a.constant, b) : b.terms.empty() && accumulate(form, b.constant, a);
  }
  return is_linear ? form : LinearForm{{{index, 1}}};
}

}  // namespace tw::language

#pragma once

#include <unordered_map>

#include "compiler/ir/linear.h"
#include "compiler/ir/stmt.h"

namespace tw::ir {

/// The least and greatest value of an integer. `kUnbounded` and its negative mean that there is no bound.
struct Interval {
  static constexpr int64_t kUnbounded = int64_t{1} << 61;

  int64_t low = -kUnbounded;
  int64_t high = kUnbounded;
};

/// Knows the ranges of variables and the conditions that hold, and does arithmetic with that knowledge.
class Analyzer {
 public:
  virtual ~Analyzer() = default;

  /// Learns the ranges of the variables that this statement itself binds.
  virtual void enter(const Stmt& stmt);
  void enter_launch(const Launch& launch);
  /// Learns that `var` runs from 0 to below `extent`.
  void bind(const Expr& var, int64_t extent) { bind(var, Interval{0, extent - 1}); }
  void bind(const Expr& var, Interval range) { ranges_[var] = range; }

  /// Takes a condition as true while it lives.
  class Assumption {
   public:
    Assumption(Analyzer& analyzer, const Expr& condition);
    ~Assumption() { analyzer_.negatives_.resize(known_before_); }
    Assumption(const Assumption&) = delete;
    Assumption& operator=(const Assumption&) = delete;

   private:
    Analyzer& analyzer_;
    size_t known_before_;
  };

  Interval bounds(const Expr& expr) const;
  Expr simplify(const Expr& expr) const;
  bool proves(const Expr& condition) const { return is_int(simplify(condition), 1); }
  /// The simplified form of an index.
  Linear linear(const Expr& index) const;
  bool is_multiple(const Expr& index, int64_t factor) const { return linear(index).divisor() % factor == 0; }
  /// By how much `index` grows when `var` grows by 1, if that is a constant.
  std::optional<int64_t> stride(const Expr& index, const Expr& var) const;

 private:
  struct Digits;

  Interval bounds(const Linear& sum) const;
  std::optional<Digits> split_digits(const Linear& sum, int64_t multiple) const;
  Linear quotient(const Linear& sum, int64_t divisor, const Expr& origin) const;
  Linear remainder(const Linear& sum, int64_t divisor, const Expr& origin) const;
  Linear join_digits(Linear sum) const;
  Linear linear_of_operation(const Expr& index) const;
  /// For `a < b` or `a <= b`, the sum that is negative exactly when it holds.
  Linear difference(const Expr& comparison) const;
  Expr simplify_order(const Expr& comparison) const;
  Expr simplify_operands(const Expr& expr) const;
  void assume(const Expr& condition);

  std::unordered_map<Expr, Interval, ByIdentity> ranges_;
  std::vector<Linear> negatives_;  ///< Sums that are known to be negative.
};

/// A mutator whose analyzer knows what holds at the statement being visited.
class AnalyzingMutator : public Mutator {
 public:
  explicit AnalyzingMutator(Analyzer& analyzer) : analyzer(analyzer) {}
  using Mutator::mutate;
  Stmt mutate(const Stmt& stmt) override;

 protected:
  Analyzer& analyzer;
};

}  // namespace tw::ir

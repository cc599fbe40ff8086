#pragma once

#include <unordered_map>

#include "compiler/ir/stmt.h"

namespace tw::ir {

/// Gives each binding of a variable or buffer, after its first, a new one, which the uses in its scope then name.
class SsaConverter : public Mutator {
 public:
  Expr mutate(const Expr& expr) override;
  Stmt mutate(const Stmt& stmt) override;
  Buffer mutate_buffer(const Buffer& buffer) override;
  Expr define(const Expr& var) override;
  Buffer define_buffer(const Buffer& buffer) override;

 protected:
  /// What is bound while it lives goes out of scope when it dies.
  class Lifetime {
   public:
    explicit Lifetime(SsaConverter& converter)
        : converter_(converter), vars_(converter.open_vars_.size()), buffers_(converter.open_buffers_.size()) {}
    ~Lifetime();
    Lifetime(const Lifetime&) = delete;
    Lifetime& operator=(const Lifetime&) = delete;

   private:
    SsaConverter& converter_;
    size_t vars_;
    size_t buffers_;
  };

 private:
  Stmt mutate_arm(const Stmt& arm);

  // For all that has been bound: what stands for it in each binding that is in scope, innermost last.
  std::unordered_map<Expr, std::vector<Expr>, ByIdentity> vars_;
  std::unordered_map<Buffer, std::vector<Buffer>> buffers_;
  std::vector<std::vector<Expr>*> open_vars_;
  std::vector<std::vector<Buffer>*> open_buffers_;
};

/// `stmt` with each variable and buffer bound once.
Stmt to_ssa(const Stmt& stmt);

}  // namespace tw::ir

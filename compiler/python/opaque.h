#pragma once

#include "compiler/python/value.h"

namespace tw::python {

/// What an import that we cannot read binds, and all that is computed from it. It is an error only once it is needed.
class Opaque final : public Object {
 public:
  /// `path` is the dotted name, such as "torch.cuda". The library is asked for its attributes unless it is `derived`.
  Opaque(std::string path, bool derived) : path_(std::move(path)), derived_(derived) {}

  std::string type_name() const override { return "'" + path_ + "'"; }
  void require_known(Interpreter& py) const override;
  std::optional<Value> attribute(Interpreter& py, const std::string& name) override;
  Value item(Interpreter& py, Value /*index*/) override { return derive(py); }
  Value call(Interpreter& py, const CallArguments& arguments) override;
  std::optional<Value> operate(Interpreter& py, Operator /*op*/, Value /*left*/, Value /*right*/) override {
    return derive(py);
  }

  /// The same value, read from a module-level name that the user could supply instead.
  Opaque* read_from(Interpreter& py, std::string_view global);
  /// Whether it is the result of a call that was handed a list or dict, and so cannot be passed over.
  bool may_have_mutated() const { return may_have_mutated_; }

 private:
  Opaque* derive(Interpreter& py) const;

  std::string path_;
  bool derived_;
  std::string_view global_;
  bool may_have_mutated_ = false;
};

}  // namespace tw::python

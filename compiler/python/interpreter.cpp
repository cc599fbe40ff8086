#include "compiler/python/interpreter.h"

#include <fmt/core.h>

#include "compiler/python/builtins.h"
#include "compiler/python/containers.h"
#include "compiler/python/limits.h"
#include "compiler/python/modules.h"

namespace tw::python {
namespace {

class Deferred final : public Object {
 public:
  Deferred(Frame frame, std::function<Value()> compute)
      : frame_(std::move(frame)), statement_(frame_.module->position.statement), compute_(std::move(compute)) {}

  std::string type_name() const override { return "deferred value"; }

  Value resolve(Interpreter& py) override {
    if (!value_) {
      const Interpreter::Activation activation(py, frame_, {statement_});
      const Interpreter::Step step(py);
      value_ = compute_();
    }
    return *value_;
  }

 private:
  Frame frame_;
  size_t statement_;
  std::function<Value()> compute_;
  std::optional<Value> value_;
};

}  // namespace

Interpreter::Interpreter(ModuleFiles* files, Extension* extension) : files_(files), extension_(extension) {}

Interpreter::~Interpreter() = default;

Interpreter::Step::Step(Interpreter& py, const Node* node) : py_(py), outer_(py.frame_.node) {
  py.spend(1);
  if (py.depth_ >= kMaxEvaluationDepth) {
    py.fail(fmt::format("evaluation is nested past the limit of {} levels", kMaxEvaluationDepth));
  }
  ++py.depth_;
  if (node) py.frame_.node = node;
}

Interpreter::Step::~Step() {
  --py_.depth_;
  py_.frame_.node = outer_;
}

Interpreter::Activation::Activation(Interpreter& py, const Function& function, bool traced)
    : Activation(py, {&function.module, py.make_scope(function.closure), &function, traced, &function.node, py.here()},
                 function.module.position) {}

Interpreter::Activation::Activation(Interpreter& py, Frame frame, Module::Position position) : py_(py) {
  if (frame.function && py.calls_ >= kMaxCallDepth) {
    py.fail(fmt::format("calls are nested past the limit of {}", kMaxCallDepth), "does a recursion never end?");
  }
  if (frame.function) ++py.calls_;
  outer_position_ = std::exchange(frame.module->position, position);
  outer_ = std::exchange(py.frame_, std::move(frame));
}

Interpreter::Activation::~Activation() {
  if (py_.frame_.function) --py_.calls_;
  py_.frame_.module->position = outer_position_;
  py_.frame_ = std::move(outer_);
}

Span Interpreter::here() const {
  if (!frame_.node) return {};
  return make_span(frame_.module->code->tree->file, frame_.node->line, frame_.node->column,
                   frame_.function ? frame_.function->node.text : std::string(), frame_.caller);
}

void Interpreter::fail(std::string cause, std::string hint) const {
  throw Error(here(), std::move(cause), std::move(hint));
}

void Interpreter::mismatch(Value value, std::string_view wanted) {
  if (value.object()) value.object()->require_known(*this);
  fail(fmt::format("expected {}, not {}", wanted, value.type_name()));
}

void Interpreter::spend(size_t steps) {
  steps_ += steps;
  if (steps_ > kMaxSteps) {
    fail(fmt::format("evaluation is past the limit of {} steps", kMaxSteps), "does a loop never end?");
  }
}

void Interpreter::spend_on_search(const std::string& text, const std::string& part) {
  spend(text.size() * (part.size() / 16 + 1) / 4);
}

void Interpreter::reserve(size_t count, size_t bytes_each) {
  if (bytes_each != 0 && count > (kMaxHeapBytes - heap_bytes_) / bytes_each) {
    fail(fmt::format("evaluation is past the limit of {} MiB of values", kMaxHeapBytes >> 20));
  }
  heap_bytes_ += count * bytes_each;
}

void Interpreter::adopt(Object* object) { objects_.push_back(std::unique_ptr<Object>(object)); }

Scope* Interpreter::make_scope(Scope* parent) {
  reserve(1, 2 * sizeof(Scope));
  return &scopes_.emplace_back(Scope{parent});
}

Value Interpreter::string(std::string text) {
  reserve(1, sizeof(std::string) + text.size());
  return &strings_.emplace_back(std::move(text));
}

Value Interpreter::sequence(std::vector<Value> items, bool is_tuple) {
  reserve(items.size(), sizeof(Value));
  return make<Sequence>(std::move(items), is_tuple);
}

Value Interpreter::defer(std::function<Value()> compute) { return make<Deferred>(frame_, std::move(compute)); }

int64_t Interpreter::to_int(Value value, std::string_view role) {
  watch_.took_number(*this, value);
  if (const auto number = value.object() ? value.object()->index() : value.integer()) return *number;
  mismatch(value, fmt::format("a static integer for {}", role));
}

double Interpreter::to_real(Value value, std::string_view role) {
  watch_.took_number(*this, value);
  if (const auto number = value.real()) return *number;
  if (value.object() && value.object()->index()) return *value.object()->index();
  mismatch(value, fmt::format("a static number for {}", role));
}

const std::string& Interpreter::to_text(Value value, std::string_view role) {
  if (!value.text()) mismatch(value, fmt::format("a string for {}", role));
  spend(value.text()->size());
  return *value.text();
}

bool Interpreter::truth(Value value) {
  if (value.object()) return value.object()->truth(*this);
  watch_.took_truth(*this, value);
  return value.text() ? !value.text()->empty() : value.real().value_or(0) != 0;
}

Value Interpreter::from_literal(const Literal& literal) {
  const Step step(*this);
  if (const auto* flag = std::get_if<bool>(&literal.value)) return *flag;
  if (const auto* number = std::get_if<int64_t>(&literal.value)) return *number;
  if (const auto* number = std::get_if<double>(&literal.value)) return *number;
  if (const auto* text = std::get_if<std::string>(&literal.value)) return string(*text);
  if (const auto* items = std::get_if<Literal::List>(&literal.value)) {
    auto* result = make<Sequence>(std::vector<Value>(), false);
    for (const Literal& item : *items) result->append(*this, from_literal(item));
    return result;
  }
  if (const auto* entries = std::get_if<Literal::Dict>(&literal.value)) {
    auto* result = make<Table>();
    for (const auto& [key, value] : *entries) result->set_item(*this, string(key), from_literal(value));
    return result;
  }
  return {};
}

Literal Interpreter::to_literal(Value value) {
  const Step step(*this);
  reserve(1, sizeof(Literal) + (value.text() ? value.text()->size() : 0));
  if (value.is_none()) return {};
  if (value.is_bool()) return {truth(value)};
  watch_.took_number(*this, value);
  if (value.is_float()) return {*value.real()};
  if (value.text()) return {*value.text()};
  if (const auto number = value.object() ? value.object()->index() : value.integer()) return {*number};
  if (const auto* items = value.as<Sequence>()) {
    Literal::List list;
    for (const Value item : items->items) list.push_back(to_literal(item));
    return {std::move(list)};
  }
  const auto* table = value.as<Table>();
  if (!table || table->is_set()) mismatch(value, "a number, string, list or dict");
  Literal::Dict dict;
  for (const auto& [key, item] : table->entries()) dict.emplace_back(to_text(key, "the key"), to_literal(item));
  return {std::move(dict)};
}

Value Interpreter::call(Value callee, const CallArguments& arguments) {
  if (!callee.object()) mismatch(callee, "a function");
  const Step step(*this);
  return callee.object()->call(*this, arguments);
}

std::optional<Value> Interpreter::find_attribute(Value object, const std::string& name) {
  if (object.object()) {
    if (const auto value = object.object()->attribute(*this, name)) return value;
  }
  if (const Builtin* method = find_method(object, name)) return make<Native>(*method, "", object);
  return std::nullopt;
}

}  // namespace tw::python

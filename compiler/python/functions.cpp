#include "compiler/python/functions.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/python/containers.h"
#include "compiler/python/interpreter.h"

namespace tw::python {
namespace {

using Passing = Node::Passing;

struct Slot {
  std::string_view name;
  Passing passing;
  bool optional;
  std::optional<Value> value;
};

/// Fills the slots, and returns the arguments that the Rest and RestKeywords slots take.
CallArguments distribute(Interpreter& py, std::string_view callee, std::vector<Slot>& slots,
                         const CallArguments& given) {
  py.spend(given.positional.size() + slots.size() * (given.keywords.size() + 1) / 4);
  const auto has = [&](Passing passing) { return std::ranges::count(slots, passing, &Slot::passing) > 0; };
  CallArguments rest;
  size_t filled = 0;
  for (const Value value : given.positional) {
    if (filled < slots.size() && slots[filled].passing <= Passing::Either) {
      slots[filled++].value = value;
    } else {
      rest.positional.push_back(value);
    }
  }
  if (!rest.positional.empty() && !has(Passing::Rest)) {
    py.fail(fmt::format("{} takes at most {} positional argument{}, not {}", callee, filled, filled == 1 ? "" : "s",
                        given.positional.size()));
  }
  const auto by_keyword = [](const Slot& slot) {
    return slot.passing == Passing::Either || slot.passing == Passing::KeywordOnly;
  };
  for (const auto& keyword : given.keywords) {
    const auto slot =
        std::ranges::find_if(slots, [&](const Slot& s) { return s.name == keyword.first && by_keyword(s); });
    if (slot != slots.end()) {
      if (slot->value) py.fail(fmt::format("{} is given '{}' twice", callee, slot->name));
      slot->value = keyword.second;
    } else if (has(Passing::RestKeywords)) {
      rest.keywords.push_back(keyword);
    } else {
      std::vector<std::string> known;
      for (const Slot& other : slots) {
        py.spend(other.name.size());
        if (by_keyword(other)) known.emplace_back(other.name);
      }
      py.fail(fmt::format("{} has no parameter '{}'", callee, keyword.first), suggest(keyword.first, known));
    }
  }
  for (const Slot& slot : slots) {
    if (!slot.value && !slot.optional && slot.passing < Passing::Rest) {
      py.fail(fmt::format("{} needs the argument '{}'", callee, slot.name));
    }
  }
  return rest;
}

std::vector<Slot> slots_of(std::string_view parameters) {
  std::vector<Slot> slots;
  Passing passing = Passing::Either;
  while (!parameters.empty()) {
    const std::string_view word = parameters.substr(0, parameters.find(' '));
    parameters.remove_prefix(std::min(word.size() + 1, parameters.size()));
    if (word.starts_with('*')) {
      if (word != "*") slots.push_back({word, word == "**" ? Passing::RestKeywords : Passing::Rest, true});
      passing = Passing::KeywordOnly;
    } else {
      slots.push_back({word.substr(0, word.find('?')), passing, word.ends_with('?')});
    }
  }
  return slots;
}

}  // namespace

std::optional<Value> Function::attribute(Interpreter& /*py*/, const std::string& name) {
  return name == "__name__" ? std::optional<Value>(&node.text) : std::nullopt;
}

std::vector<Value> Function::match(Interpreter& py, const CallArguments& arguments) const {
  std::vector<Slot> slots;
  for (const Node* parameter : parameters()) {
    slots.push_back({parameter->text, parameter->passing, parameter->children[1] != nullptr});
  }
  const CallArguments rest = distribute(py, node.text, slots, arguments);
  std::vector<Value> values;
  for (const Slot& slot : slots) {
    if (slot.passing == Passing::Rest) {
      values.push_back(py.tuple(rest.positional));
    } else if (slot.passing == Passing::RestKeywords) {
      auto* table = py.make<Table>();
      for (const auto& [name, value] : rest.keywords) table->set_item(py, py.string(std::string(name)), value);
      values.emplace_back(table);
    } else {
      values.push_back(slot.value ? *slot.value : *defaults[values.size()]);
    }
  }
  return values;
}

Value Function::call(Interpreter& py, const CallArguments& arguments) {
  const std::vector<Value> values = match(py, arguments);
  const Interpreter::Activation activation(py, *this, traced);
  for (size_t n = 0; n < values.size(); ++n) py.define(parameters()[n]->text, values[n]);
  return py.run_body();
}

const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Builtin::name);
  return found == table.end() ? nullptr : &*found;
}

Value Native::call(Interpreter& py, const CallArguments& arguments) {
  const Interpreter::Step step(py);
  Call call(py, *this, arguments);
  return builtin.run(call);
}

Call::Call(Interpreter& py, const Native& callee, const CallArguments& arguments) : py(py), callee(callee) {
  std::vector<Slot> slots = slots_of(callee.builtin.parameters);
  rest = distribute(py, callee.name, slots, arguments);
  for (const Slot& slot : slots) {
    if (slot.value) named_.emplace_back(slot.name, *slot.value);
  }
}

bool Call::has(std::string_view parameter) const {
  return std::ranges::any_of(named_, [&](const auto& pair) { return pair.first == parameter; });
}

Value Call::operator[](std::string_view parameter) const {
  for (const auto& [name, value] : named_) {
    if (name == parameter) return value;
  }
  return {};
}

std::string Call::role(std::string_view parameter) const { return fmt::format("'{}' of {}", parameter, callee.name); }

int64_t Call::integer(std::string_view parameter, std::optional<int64_t> fallback) const {
  const Value value = (*this)[parameter];
  return fallback && value.is_none() ? *fallback : py.to_int(value, role(parameter));
}

double Call::real(std::string_view parameter) const { return py.to_real((*this)[parameter], role(parameter)); }

const std::string& Call::text(std::string_view parameter) const {
  return py.to_text((*this)[parameter], role(parameter));
}

bool Call::flag(std::string_view parameter, bool fallback) const {
  return has(parameter) ? py.truth((*this)[parameter]) : fallback;
}

}  // namespace tw::python

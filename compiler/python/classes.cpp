#include "compiler/python/classes.h"

#include <fmt/core.h>

#include <algorithm>

#include <utility>
#include "compiler/python/interpreter.h"

namespace tw::python {
namespace {

/// Where Python would call these, we would give another value. Without any other special method, we give an error.
constexpr std::string_view kRefusedMethods[] = {"__bool__",    "__eq__",           "__format__",        "__get__",
                                                "__getattr__", "__getattribute__", "__len__",           "__ne__",
                                                "__new__",     "__setattr__",      "__init_subclass__", "__hash__"};

/// An attribute of a class that does not read as itself.
struct Member final : Object {
  enum Kind : uint8_t { Method, StaticMethod, ClassMethod, Property, Factory };

  Member(Kind kind, Value function) : kind(kind), function(function) {}
  std::string type_name() const override { return "member of a class"; }

  Kind kind;
  Value function;
};

std::optional<Value> find_member(Interpreter& py, const UserObject* first, std::string_view name) {
  for (const UserObject* owner = first; owner; owner = owner->parent) {
    py.spend(1);
    if (const auto found = owner->attributes.find(name); found != owner->attributes.end()) return found->second;
  }
  return std::nullopt;
}

/// A class's attribute, as it reads through `self`.
Value bound(Interpreter& py, Value value, UserObject* self) {
  const auto* member = value.as<Member>();
  if (!member && !value.as<Function>()) return py.resolve(value);
  const Member::Kind kind = member ? member->kind : Member::Method;
  const Value function = member ? member->function : value;
  if (kind == Member::StaticMethod || (kind == Member::Method && self->is_class)) return function;
  if (kind == Member::Factory || (kind == Member::Property && self->is_class)) return value;
  if (kind == Member::Property) return py.call(function, {{self}});
  const Value first = kind == Member::ClassMethod && !self->is_class ? self->parent : self;
  return py.call(py.library("functools.partial"), {{function, first}});
}

struct Super final : Object {
  Super(UserObject* base, UserObject* self) : base(base), self(self) {}
  std::string type_name() const override { return "super"; }

  std::optional<Value> attribute(Interpreter& py, const std::string& name) override {
    static constexpr Builtin kInitialize = {"__init__", "", [](Call& /*c*/) { return Value(); }};
    if (const auto member = find_member(py, base, name)) return bound(py, *member, self);
    return name == "__init__" ? std::optional<Value>(py.make<Native>(kInitialize, "object.")) : std::nullopt;
  }

  UserObject* base;
  UserObject* self;
};

Value super(Call& c) {
  const Function* method = c.py.frame().function;
  if (!method || method->parameters().empty()) c.py.fail("super() must stand in a method");
  const auto* owner = c.py.lookup("__class__").as<UserObject>();
  auto* self = c.py.lookup(method->parameters()[0]->text).as<UserObject>();
  if (!owner || !self) c.py.fail("super() must stand in a method");
  return c.py.make<Super>(owner->parent, self);
}

Value initialize_fields(Call& c) {
  const auto* type = c.callee.self.as<UserObject>();
  auto* self = c["self"].as<UserObject>();
  if (!self) c.py.mismatch(c["self"], "an instance");
  for (const std::string_view name : *type->fields) {
    c.py.spend(type->fields->size());
    Value value = c.has(name) ? c[name] : c.py.resolve(*find_member(c.py, type, name));
    if (const auto* member = value.as<Member>(); member && member->kind == Member::Factory) {
      value = c.py.call(member->function, {});
    }
    self->set_attribute(c.py, name, value);
  }
  if (const auto finish = self->attribute(c.py, "__post_init__")) c.py.call(*finish, {});
  return {};
}

const std::vector<std::string_view>* find_fields(Interpreter& py, const UserObject* type) {
  for (; type && !type->fields; type = type->parent) py.spend(1);
  return type ? &*type->fields : nullptr;
}

Value dataclass(Call& c) {
  if (!c.has("cls")) return c.py.library("dataclasses.dataclass");
  auto* type = c["cls"].as<UserObject>();
  if (!type || !type->is_class || type->fields) c.py.mismatch(c["cls"], "a class that is not yet a dataclass");
  const auto* inherited = find_fields(c.py, type->parent);
  std::vector<std::string_view> fields = inherited ? *inherited : std::vector<std::string_view>();
  for (const Node* statement : type->definition[1].children) {
    const Node& node = *statement;
    if (node.kind != Node::Kind::Annotated || node[0].kind != Node::Kind::Name) continue;
    c.py.spend(fields.size() + node[1].source.size());
    const bool is_shared = node[1].source.find("ClassVar") != std::string_view::npos;
    if (!is_shared && std::ranges::count(fields, node[0].text) == 0) fields.emplace_back(node[0].text);
  }
  std::string parameters = "self";
  for (const auto name : fields) parameters += fmt::format(" {}{}", name, find_member(c.py, type, name) ? "?" : "");
  c.py.reserve(fields.size(), sizeof(std::string_view));
  type->fields = std::move(fields);
  const Builtin initialize{type->definition.text, *c.py.string(std::move(parameters)).text(), initialize_fields};
  type->attributes.emplace("__init__", c.py.make<Member>(Member::Method, c.py.make<Native>(initialize, "", type)));
  return type;
}

Value field(Call& c) {
  if (c.has("default") == c.has("default_factory")) c.py.fail("a field needs either 'default' or 'default_factory'");
  return c.has("default") ? c["default"] : c.py.make<Member>(Member::Factory, c["default_factory"]);
}

template <Member::Kind kKind>
Value member(Call& c) {
  return c.py.make<Member>(kKind, c["function"]);
}

constexpr Builtin kClassFunctions[] = {
    {"classmethod", "function", member<Member::ClassMethod>},
    {"dataclasses.dataclass", "cls? * frozen? slots? order? unsafe_hash?", dataclass},
    {"dataclasses.field", "* default? default_factory? metadata?", field},
    {"property", "function", member<Member::Property>},
    {"staticmethod", "function", member<Member::StaticMethod>},
    {"super", "", super},
};

UserObject* base_of(Interpreter& py, const Node& definition) {
  const auto& bases = definition[0].children;
  if (bases.empty() || (bases.size() == 1 && bases[0]->source == "object")) return nullptr;
  if (bases.size() > 1 || bases[0]->kind == Node::Kind::Keyword || bases[0]->kind == Node::Kind::DoubleStarred) {
    py.fail("a class with several bases or with keywords is not supported");
  }
  const Value base = py.evaluate(*bases[0]);
  if (!base.as<UserObject>() || !base.as<UserObject>()->is_class) py.mismatch(base, "a class as the base");
  return base.as<UserObject>();
}

}  // namespace

std::optional<Value> UserObject::attribute(Interpreter& py, const std::string& name) {
  if (name == (is_class ? "__name__" : "__class__")) return is_class ? Value(&definition.text) : parent;
  if (const auto own = attributes.find(name); !is_class && own != attributes.end()) return own->second;
  const auto value = find_member(py, this, name);
  return value ? std::optional(bound(py, *value, this)) : std::nullopt;
}

void UserObject::set_attribute(Interpreter& py, std::string_view name, Value value) {
  constexpr size_t kBytesPerAttribute = 64;
  if (attributes.insert_or_assign(name, value).second) py.reserve(1, kBytesPerAttribute);
}

Value UserObject::call(Interpreter& py, const CallArguments& arguments) {
  UserObject* self = is_class ? py.make<UserObject>(definition, this, false) : this;
  const auto method = self->attribute(py, is_class ? "__init__" : "__call__");
  if (!is_class) return method ? py.call(*method, arguments) : Object::call(py, arguments);
  if (method) {
    py.call(*method, arguments);
  } else if (!arguments.positional.empty() || !arguments.keywords.empty()) {
    py.fail(fmt::format("{} takes no arguments", definition.text));
  }
  return self;
}

Value make_class(Interpreter& py, const Node& definition) {
  auto* type = py.make<UserObject>(definition, base_of(py, definition), true);
  Frame body = py.frame();
  Scope* scope = py.make_scope(body.function ? body.scope : nullptr);
  // The methods close over this scope, but must not see the class's names in it.
  Scope* names = body.scope = py.make_scope(scope);
  body.traced = false;
  const Module::Position position = body.module->position;
  const Interpreter::Activation activation(py, std::move(body), position);
  py.execute(definition[1]);
  for (const std::string_view name : kRefusedMethods) {
    if (names->names.contains(name)) py.fail(fmt::format("a class with the method '{}' is not supported", name));
  }
  for (const auto& [name, value] : std::exchange(names->names, {})) type->set_attribute(py, name, value);
  scope->names["__class__"] = type;
  return type;
}

std::optional<CallArguments> fields_of(Interpreter& py, Value value) {
  auto* object = value.as<UserObject>();
  const auto* names = object && !object->is_class ? find_fields(py, object->parent) : nullptr;
  if (!names) return std::nullopt;
  CallArguments fields;
  for (const auto name : *names) fields.keywords.emplace_back(name, find_member(py, object, name).value_or(Value()));
  return fields;
}

const Builtin* find_class_function(std::string_view path) { return find_builtin(kClassFunctions, path); }

}  // namespace tw::python

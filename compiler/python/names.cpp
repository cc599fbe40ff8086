// How the interpreter finds a name: in scopes, in modules whose statements run on demand, and through imports.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "compiler/python/builtins.h"
#include "compiler/python/classes.h"
#include "compiler/python/containers.h"
#include "compiler/python/global_name.h"
#include "compiler/python/interpreter.h"
#include "compiler/python/modules.h"
#include "compiler/python/opaque.h"
#include "compiler/python/postponed_error.h"

namespace tw::python {
namespace {

using Effect = ModuleCode::Writer::Effect;

constexpr size_t kBytesPerName = 64;

std::filesystem::path path_of(const Module& module) { return module.code->tree->file->path; }

/// A module or package beside the main file.
class UserModule final : public Object {
 public:
  UserModule(ModuleFiles& files, std::string path, ModuleFiles::Found found)
      : files_(files), path_(std::move(path)), found_(found) {}

  std::string type_name() const override { return "the module " + path_; }

  std::optional<Value> attribute(Interpreter& py, const std::string& name) override {
    if (found_.code) {
      if (const auto value = py.find_global(py.load(*found_.code), name)) return py.resolve(*value);
    }
    const auto inner = found_.is_package ? files_.find(path_ + "/" + name) : std::nullopt;
    return inner ? std::optional<Value>(py.make<UserModule>(files_, path_ + "/" + name, *inner)) : std::nullopt;
  }

 private:
  ModuleFiles& files_;
  std::string path_;
  ModuleFiles::Found found_;
};

Value member(Interpreter& py, Value module, const std::string& name) {
  if (const auto value = py.find_attribute(module, name)) return *value;
  py.fail(fmt::format("cannot import '{}' from {}", name, module.type_name()));
}

/// Stands for a statement in `Module::history`, for what `global` assigns while no top-level statement runs.
constexpr size_t kAfterModule = SIZE_MAX;

std::optional<Value> find_in(const Scope* scope, std::string_view name) {
  if (!scope) return std::nullopt;
  const auto found = scope->names.find(name);
  return found == scope->names.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Value GlobalName::resolve(Interpreter& py) {
  const Interpreter::Activation outside(py, {.module = &module_, .node = py.frame().node}, module_.position);
  return py.lookup(name_);
}

void GlobalName::assign(Interpreter& py, Value value) {
  Scope* statement = module_.position.scope;
  if (statement ? statement->names.insert_or_assign(name_, value).second
                : module_.history.insert_or_assign({name_, kAfterModule}, value).second) {
    py.reserve(1, kBytesPerName);
  }
}

Module& Interpreter::load(const ModuleCode& code) {
  const auto known = std::ranges::find(modules_, &code, &Module::code);
  return known != modules_.end() ? *known : modules_.emplace_back(Module{&code});
}

void Interpreter::define(std::string_view name, Value value) {
  Scope* scope = frame_.scope;
  spend(scope->nonlocals.size() / 8);
  if (std::ranges::count(scope->nonlocals, name) > 0) {
    for (scope = scope->parent; scope && !scope->names.contains(name); scope = scope->parent) spend(1);
    if (!scope) fail(fmt::format("no enclosing function binds '{}'", name));
  }
  const auto [binding, is_new] = scope->names.try_emplace(name, value);
  if (is_new) return reserve(1, kBytesPerName);
  if (auto* global = binding->second.as<GlobalName>()) return global->assign(*this, value);
  binding->second = value;
}

Value Interpreter::lookup(const std::string& name) {
  size_t searched = 0;
  for (const Scope* scope = frame_.scope; scope; scope = scope->parent) {
    if (const auto value = find_in(scope, name)) return resolve(*value);
    if (++searched % 4 == 0) spend(1);
  }
  Module& module = *frame_.module;
  if (name == "__name__") return string(path_of(module).stem());
  if (name == "__file__") return string(path_of(module));
  if (const auto found = find_global(module, name)) {
    const Value value = resolve(*found);
    return value.as<Opaque>() && &module == &modules_.front() ? value.as<Opaque>()->read_from(*this, name) : value;
  }
  if (is_builtin(name)) return library(name);

  if (module.code->writers.contains(name)) {
    fail(fmt::format("'{}' has no value here", name),
         fmt::format("if only host code sets it, give its value with --global {}=VALUE", name));
  }
  std::vector<std::string> known;
  for (const Scope* scope = frame_.scope; scope; scope = scope->parent) {
    for (const auto& binding : scope->names) known.emplace_back(binding.first);
  }
  for (const auto& binding : module.code->writers) known.emplace_back(binding.first);
  for (const auto& binding : module.given) known.push_back(binding.first);
  for (const std::string& other : known) spend(other.size() * (name.size() / 16 + 1));
  std::ranges::sort(known);
  fail(fmt::format("the name '{}' is not defined", name), suggest(name, known));
}

std::optional<Value> Interpreter::find_global(Module& module, std::string_view name) {
  const Step step(*this);
  if (const auto late = module.history.find({name, kAfterModule});
      late != module.history.end() && !module.position.scope) {
    return late->second;
  }
  if (const auto given = module.given.find(name); given != module.given.end()) return given->second;
  if (const auto value = find_in(module.position.scope, name)) return value;
  if (const auto value = find_written(module, name)) return value;
  return find_starred(module, name);
}

std::optional<Value> Interpreter::find_written(Module& module, std::string_view wanted) {
  const auto entry = module.code->writers.find(wanted);
  if (entry == module.code->writers.end()) return std::nullopt;
  const auto& [name, writers] = *entry;
  const auto end = std::ranges::lower_bound(writers, module.position.statement, {}, &ModuleCode::Writer::statement);

  // Go back to where the value is known or replaced, then run forward.
  std::optional<Value> value;
  auto writer = end;
  while (writer != writers.begin()) {
    if (const auto known = module.history.find({name, writer[-1].statement}); known != module.history.end()) {
      value = known->second;
      break;
    }
    if ((--writer)->effect == Effect::Replaces) break;
  }
  for (; writer != end; ++writer) {
    spend(1);
    const bool is_mutable = value && (value->as<Sequence>() || value->as<Table>() || value->as<UserObject>());
    if (writer->effect >= Effect::MayBind) {
      if (const auto bound = find_in(&run_top_level(module, writer->statement), name)) value = bound;
    } else if (is_mutable) {
      try {
        run_top_level(module, writer->statement);
      } catch (const Error& error) {
        // A statement that only reads the name may be host code. It fails again if its own result is needed.
        if (writer->effect == Effect::Mutates) throw;
        spend_on_error(*this, error);
      }
    }
    module.history[{name, writer->statement}] = value;
  }
  return value;
}

Scope& Interpreter::run_top_level(Module& module, size_t statement) {
  if (const auto known = module.finished.find(statement); known != module.finished.end()) return *known->second;
  const Node* node = module.code->statements()[statement];
  Scope* scope = make_scope(nullptr);
  const Activation activation(*this, {.module = &module, .scope = scope, .node = node}, {statement, scope});
  execute(*node);
  module.finished[statement] = scope;
  return *scope;
}

std::optional<Value> Interpreter::find_starred(Module& module, std::string_view name) {
  for (const Node* statement : module.code->star_imports) {
    const Activation activation(*this, {.module = &module, .node = statement}, module.position);
    const Value origin = import_module(statement->text);
    if (origin.as<Opaque>() && is_builtin(name)) continue;
    const auto value = find_attribute(origin, std::string(name));
    if (value && !(origin.as<Opaque>() && value->as<Opaque>())) return value;
  }
  return std::nullopt;
}

Value Interpreter::library(const std::string& path) {
  if (const auto known = library_.find(path); known != library_.end()) return known->second;
  reserve(path.size(), 2);
  std::optional<Value> value;
  if (extension_ && extension_->provides(path.substr(0, path.find('.')))) {
    value = extension_->find(path);
  } else {
    value = find_standard(*this, path);
  }
  return library_[path] = value ? *value : make<Opaque>(path, false);
}

Value Interpreter::import_module(const std::string& dotted) {
  spend(8 + dotted.size() / 4);
  const size_t dots = std::min(dotted.find_first_not_of('.'), dotted.size());
  size_t end = dots > 0 ? dots - 1 : std::min(dotted.find('.'), dotted.size());
  const std::string root = dotted.substr(0, end);
  std::filesystem::path place = path_of(dots > 0 ? *frame_.module : modules_.front()).parent_path();
  for (size_t n = 1; n < dots; ++n) place /= "..";
  place = (place / (dots > 0 ? "." : root)).lexically_normal();
  if (!place.has_filename()) place = place.parent_path();

  const bool known = is_standard_module(root) || (extension_ && extension_->provides(root));
  const auto found = files_ && !known ? files_->find(place) : std::nullopt;
  if (!found) return library(dots > 0 ? dotted.substr(dots) : dotted);
  Value value = make<UserModule>(*files_, place, *found);
  while (end + 1 < dotted.size()) {
    const size_t start = end + 1;
    end = std::min(dotted.find('.', start), dotted.size());
    place /= dotted.substr(start, end - start);
    const auto inner = files_->find(place);
    if (!inner) return library(dotted.substr(dots));
    value = make<UserModule>(*files_, place, *inner);
  }
  return value;
}

void Interpreter::execute_import(const Node& node) {
  for (const Node* alias : node.children) {
    const Step step(*this, alias);
    if (alias->text == "*") continue;
    define(bound_name(*alias), defer([this, &node, alias] {
             if (node.kind == Node::Kind::ImportFrom) return member(*this, import_module(node.text), alias->text);
             return import_module(alias->children[0] ? alias->text : std::string(bound_name(*alias)));
           }));
  }
}

std::string Interpreter::touched_source() const {
  std::string text;
  for (const Module& module : modules_) {
    for (const auto& entry : module.finished) text.append(module.code->statements()[entry.first]->source).append("\n");
  }
  return text;
}

}  // namespace tw::python

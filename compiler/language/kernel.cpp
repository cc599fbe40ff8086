#include "compiler/language/kernel.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/dtype.h"
#include "compiler/language/functions.h"
#include "compiler/language/pass_configs.h"
#include "compiler/language/signature.h"
#include "compiler/language/sizes.h"
#include "compiler/language/stored_kernel.h"
#include "compiler/python/containers.h"
#include "compiler/python/modules.h"

namespace tw::language {
namespace {

using python::Function;
using Passing = Node::Passing;

/// A kernel file, and what is shared among all readings of it.
struct Program {
  Program(const std::shared_ptr<const SourceFile>& file, Arguments globals)
      : code(python::parse_module(file)), globals(std::move(globals)) {}

  python::ModuleCode code;
  Arguments globals;
  mutable python::ModuleFiles files;
};

/// A fresh evaluation of a program, standing at the end of its module.
class Reading {
 public:
  Reading(const Program& program, const Arguments& arguments, const Target& target, const Watching& watching = {})
      : tracer(program.files, arguments, target),
        top_level_(py, {.module = &py.load(program.code), .scope = py.make_scope(nullptr)}, {}) {
    for (const ir::Size& size : watching.sizes) py.watch().names.insert(size.name);
    if (watching.at_run_time) tracer.sizes = watching.sizes;
    for (const auto& [name, literal] : program.globals) {
      py.frame().module->given[name] = py.watch().argument(name, argument_value(py, literal));
    }
  }

  Tracer tracer;
  Interpreter& py = tracer.py;

 private:
  Interpreter::Activation top_level_;
};

/// A reading that has found the kernel's function, and stands at its definition.
class Entry : public Reading {
 public:
  Entry(const Program& program, const std::string& name, const Arguments& arguments, const Target& target,
        const Watching& watching = {})
      : Reading(program, arguments, target, watching),
        value_(find(program, name)),
        function_(function_of(name)),
        at_definition_(py, {.module = &function_.module, .scope = py.make_scope(nullptr), .node = &function_.node}, {}),
        signature_(signature_of(py, function_, value_.as<PrimFunc>() != nullptr)) {
    if (const auto* jit = value_.as<Jit>()) options_ = jit->options;
    for (const Parameter& parameter : signature_.parameters) known_.push_back(parameter.name);
  }

  const Signature& signature() const { return signature_; }

  Arguments defaults() {
    Arguments values;
    for (size_t n = 0; n < function_.parameters().size(); ++n) {
      if (!function_.defaults[n]) continue;
      try {
        values[function_.parameters()[n]->text] = py.to_literal(py.resolve(*function_.defaults[n]));
      } catch (const Error&) {
        continue;  // A function, or what only host code could compute.
      }
    }
    return values;
  }

  PrimFunc& trace(const Arguments& arguments) {
    const Value more_configs = tracer.arguments.take(kPassConfigs).value_or(Value());
    for (const std::string& name : signature_.tensors) {
      if (arguments.contains(name)) py.fail(fmt::format("'{}' is a tensor, not a static argument", name));
    }
    try {
      PrimFunc* kernel = compiled(py, value_.as<PrimFunc>() ? value_ : call(arguments), options_);
      tracer.arguments.reject_unknown(known_);
      merge_pass_configs(py, kernel->pass_configs, more_configs);
      return *kernel;
    } catch (const MissingArguments& error) {
      // A misspelling is the likelier cause. Otherwise one message names all that is missing.
      tracer.arguments.reject_unknown(known_);
      std::vector<std::string> names = required_names();
      names.insert(names.end(), error.names().begin(), error.names().end());
      tracer.arguments.require(names, error.span());
      throw;
    }
  }

  std::vector<Arguments> autotune_configs(const Arguments& arguments) {
    if (options_.configs.is_none()) return {};
    Value given = py.resolve(options_.configs);
    if (const auto* maker = given.as<Function>()) given = py.call(given, arguments_for(*maker, arguments));
    if (!given.as<python::Sequence>())
      py.mismatch(given, "a list of dicts, or a function, for the configs of @autotune");
    std::vector<Arguments> configs;
    for (const Value item : given.as<python::Sequence>()->items) {
      if (!item.as<python::Table>()) py.mismatch(item, "a dict for each config of @autotune");
      Arguments& config = configs.emplace_back();
      for (const auto& [key, value] : item.as<python::Table>()->entries()) {
        const std::string& name = py.to_text(key, "a key of a config");
        if (name != kPassConfigs && std::ranges::count(known_, name) == 0 && !takes_any_keyword(function_)) {
          py.fail(fmt::format("the @autotune configs set '{}', which is not a parameter", name), suggest(name, known_));
        }
        config[name] = py.to_literal(value);
      }
    }
    if (configs.empty()) py.fail("the list of @autotune configs is empty");
    return configs;
  }

 private:
  static bool takes_any_keyword(const Function& function) {
    return !function.parameters().empty() && function.parameters().back()->passing == Passing::RestKeywords;
  }

  Value find(const Program& program, const std::string& name) {
    const auto writers = program.code.writers.find(name);
    if (writers != program.code.writers.end())
      py.frame().node = program.code.statements()[writers->second.back().statement];
    return py.lookup(name);
  }

  const Function& function_of(const std::string& name) {
    if (const auto* jit = value_.as<Jit>()) return jit->function;
    if (const auto* traced = value_.as<PrimFunc>()) return traced->source;
    if (!value_.as<Function>()) py.mismatch(value_, fmt::format("'{}' to be a kernel function", name));
    return *value_.as<Function>();
  }

  /// The arguments that every call needs.
  std::vector<std::string> required_names() const {
    std::vector<std::string> names;
    for (const Parameter& parameter : signature_.parameters) {
      const auto own = std::ranges::find(function_.parameters(), parameter.name, &Node::text);
      const bool is_own = own != function_.parameters().end() && !value_.as<PrimFunc>();
      if (is_own ? !(*own)->children[1] : !parameter.has_default) names.push_back(parameter.name);
    }
    return names;
  }

  /// Binds the static parameters in the current frame, and returns those that are left at a default of None.
  std::vector<std::string> bind_parameters(const Arguments& arguments) {
    std::vector<std::string> unset;
    for (size_t n = 0; n < function_.parameters().size(); ++n) {
      const Node& parameter = *function_.parameters()[n];
      if (signature_.tensors.contains(parameter.text)) {
        py.define(parameter.text, py.make<python::Record>(fmt::format("the undeclared tensor '{}'", parameter.text),
                                                          python::Record::Fields()));
      } else if (parameter.passing == Passing::Rest) {
        py.define(parameter.text, py.tuple({}));
      } else if (parameter.passing == Passing::RestKeywords) {
        auto* others = py.make<python::Table>();
        for (const auto& [name, literal] : arguments) {
          if (name == kPassConfigs || std::ranges::count(known_, name) > 0) continue;
          others->set_item(py, &name, *tracer.arguments.take(name));
        }
        py.define(parameter.text, others);
      } else if (const auto given = tracer.arguments.take(parameter.text)) {
        py.define(parameter.text, *given);
      } else if (!function_.defaults[n]) {
        throw MissingArguments(py.here(), {parameter.text});
      } else {
        py.define(parameter.text, *function_.defaults[n]);
        if (function_.defaults[n]->is_none()) unset.push_back(parameter.text);
      }
    }
    return unset;
  }

  /// For each parameter of an eager function, what its annotation declares for run time, or None.
  std::vector<Value> run_time_annotations() {
    std::vector<Value> annotations;
    for (const Node* parameter : function_.parameters()) {
      const Node* annotation = parameter->children[0];
      const std::string head = annotation ? head_name(py, *annotation) : "";
      // A bare T.Tensor leaves the shape to the body.
      const bool declares = head == "dtype" || (!head.empty() && signature_.tensors.contains(parameter->text));
      const Value value = declares ? py.evaluate(*annotation) : Value();
      annotations.push_back(value.as<python::Native>() && head != "T.handle" ? Value() : value);
    }
    return annotations;
  }

  Value call(const Arguments& arguments) {
    const Interpreter::Activation activation(py, function_, signature_.is_eager);
    py.frame().caller = nullptr;
    const std::vector<std::string> unset = bind_parameters(arguments);
    try {
      if (!signature_.is_eager) return compiled(py, py.run_body(), {});
      if (!py.resolve(options_.out_idx).is_none())
        py.fail("an eager function takes no out_idx", "return tensors made by T.empty");
      return trace_kernel_body(tracer, true, run_time_annotations());
    } catch (const Unfit&) {
      throw;
    } catch (const Error& error) {
      if (unset.empty() || error.cause().find("None") == std::string::npos) throw;
      tracer.arguments.reject_unknown(known_);
      throw Error(error.span(), error.cause(), "arguments that default to None may need a value: " + flags_for(unset));
    }
  }

  /// The call's arguments for a function that makes configs: by name where it has the name, and else by position.
  python::CallArguments arguments_for(const Function& maker, const Arguments& arguments) {
    python::CallArguments passed;
    const auto& parameters = maker.parameters();
    std::set<std::string> taken;
    for (size_t n = 0; n < parameters.size(); ++n) {
      const Node& parameter = *parameters[n];
      if (parameter.passing == Passing::Rest) {
        for (size_t next = n; n == 0 && next < signature_.own_parameters; ++next) {
          const auto value = tracer.arguments.take(known_[next]);
          if (!value) break;
          passed.positional.push_back(*value);
          taken.insert(known_[next]);
        }
      } else if (parameter.passing != Passing::RestKeywords) {
        const bool by_name = std::ranges::count(known_, parameter.text) > 0 || n >= signature_.own_parameters;
        const std::string name = by_name ? parameter.text : known_[n];
        if (!parameter.children[1]) tracer.arguments.require({name}, py.here());
        if (const auto value = tracer.arguments.take(name)) passed.keywords.emplace_back(parameter.text, *value);
        taken.insert(name);
      }
    }
    for (const auto& [name, literal] : arguments) {
      if (takes_any_keyword(maker) && !taken.contains(name))
        passed.keywords.emplace_back(name, *tracer.arguments.take(name));
    }
    return passed;
  }

  Value value_;
  const Function& function_;
  Interpreter::Activation at_definition_;
  Signature signature_;
  JitOptions options_;
  std::vector<std::string> known_;  ///< The names of the signature's parameters.
};

/// A path and a function's name, which is empty if the reference has none.
std::pair<std::string, std::string> split_reference(const std::string& reference) {
  const size_t colon = reference.rfind(':');
  if (colon == std::string::npos || reference.find_first_of("/.", colon) != std::string::npos) return {reference, ""};
  return {reference.substr(0, colon), reference.substr(colon + 1)};
}

/// The likely home of a kernel that is not found.
void refuse_classes(const Program& program) {
  for (const Node* statement : program.code.statements()) {
    if (statement->kind != Node::Kind::Class) continue;
    throw Error(make_span(program.code.tree->file, statement->line, statement->column),
                fmt::format("the file has no kernel outside a class, and the class '{}' is not read", statement->text),
                "move the functions of an @I.ir_module to the top level of the file");
  }
}

std::string choose_kernel(const Program& program, const std::string& wanted) {
  if (program.code.writers.contains(wanted)) return wanted;
  const Arguments none;
  const Target target;
  Reading reading(program, none, target);
  const std::vector<std::string> kernels = kernel_names(reading.py);
  if (wanted.empty() && kernels.size() == 1) return kernels[0];
  if (kernels.empty()) refuse_classes(program);
  std::string list;
  for (const std::string& name : kernels) list += (list.empty() ? "" : ", ") + name;
  const std::string& path = program.code.tree->file->path;
  if (!wanted.empty()) {
    const std::string hint = suggest(wanted, kernels);
    throw Error({}, fmt::format("{} has no function '{}'", path, wanted),
                hint.empty() && !list.empty() ? "it holds " + list : hint);
  }
  if (kernels.empty()) throw Error({}, fmt::format("{} holds no @tilelang.jit or @T.prim_func function", path));
  throw Error({}, fmt::format("{} holds several kernels: {}", path, list),
              fmt::format("name one, as in {}:FUNCTION", path));
}

void check_globals(const Program& program) {
  if (program.globals.empty()) return;
  std::set<std::string> names;
  python::walk(*program.code.tree->root, [&](const Node& node) {
    if (node.kind == Node::Kind::Name) names.insert(node.text);
    return true;
  });
  for (const auto& [name, value] : program.globals) {
    if (names.contains(name)) continue;
    throw Error({}, fmt::format("{} never uses the global '{}'", program.code.tree->file->path, name),
                suggest(name, {names.begin(), names.end()}));
  }
}

}  // namespace

struct Kernel::Parsed {
  Parsed(const std::shared_ptr<const SourceFile>& file, const std::string& wanted, Arguments globals)
      : program(file, std::move(globals)), name(choose_kernel(program, wanted)) {
    check_globals(program);
  }

  Program program;
  std::string name;
};

Kernel::Kernel(const std::string& reference, Arguments globals) {
  const auto [path, wanted] = split_reference(reference);
  const auto file = read_source_file(path);
  if (StoredKernel::is_meant(*file)) {
    stored_ = std::make_shared<const StoredKernel>(file, wanted, globals);
  } else {
    parsed_ = std::make_shared<const Parsed>(file, wanted, std::move(globals));
  }
}

const std::string& Kernel::path() const { return stored_ ? stored_->path() : parsed_->program.code.tree->file->path; }

const std::string& Kernel::name() const { return stored_ ? stored_->name() : parsed_->name; }

std::optional<std::vector<std::string>> Kernel::imports() const {
  return stored_ ? std::vector<std::string>() : parsed_->program.files.paths_asked();
}

std::vector<std::string> Kernel::texts(const std::vector<std::string>& imports) const {
  if (stored_) return {stored_->text()};
  std::vector<std::string> texts = {parsed_->program.code.tree->file->text};
  for (const std::string& path : imports) {
    const auto found = parsed_->program.files.find(path);
    if (found && found->code) {
      texts.push_back((found->is_package ? "package " : "module ") + found->code->tree->file->text);
    } else {
      texts.emplace_back(found ? "folder" : "nothing");
    }
  }
  return texts;
}

std::vector<std::shared_ptr<const SourceFile>> Kernel::files() const {
  if (stored_) return {std::make_shared<const SourceFile>(SourceFile{path(), stored_->text()})};
  std::vector files = {parsed_->program.code.tree->file};
  for (const std::string& path : imports().value_or(std::vector<std::string>())) {
    const auto found = parsed_->program.files.find(path);
    if (found && found->code) files.push_back(found->code->tree->file);
  }
  return files;
}

std::vector<Parameter> Kernel::parameters(const Target& target) const {
  if (stored_) return {};
  const Arguments none;
  return Entry(parsed_->program, name(), none, target).signature().parameters;
}

Arguments Kernel::defaults(const Target& target) const {
  if (stored_) return {};
  const Arguments none;
  return Entry(parsed_->program, name(), none, target).defaults();
}

std::vector<Arguments> Kernel::autotune_configs(const Arguments& arguments, const Target& target) const {
  if (stored_) return {};
  return Entry(parsed_->program, name(), arguments, target).autotune_configs(arguments);
}

TracedKernel Kernel::trace(const Arguments& arguments, const Target& target, const Watching& watching) const {
  if (stored_) return stored_->trace(arguments);
  Entry entry(parsed_->program, name(), arguments, target, watching);
  try {
    PrimFunc& kernel = entry.trace(arguments);
    // A callee of the same name keeps it.
    if (std::ranges::count(kernel.callees, name(), &ir::Function::name) == 0) kernel.function.name = name();
    TracedKernel traced{module_of(kernel),
                        std::move(kernel.pass_configs),
                        entry.py.touched_source(),
                        entry.py.watch().decisions(),
                        {},
                        entry.tracer.declared_dynamic};
    for (const auto& [buffer, shape] : entry.tracer.shapes) {
      traced.shapes[buffer->name].clear();
      std::ranges::transform(shape, std::back_inserter(traced.shapes[buffer->name]), python::formula_of);
    }
    if (!entry.tracer.sizes.empty()) traced.module = with_run_time_sizes(entry.tracer, traced.module);
    return traced;
  } catch (const Unfit&) {
    if (target.capability > 0 || !entry.tracer.has_asked_capability) throw;
  }
  // The kernel knows only GPUs. What it would do on the oldest of ours, a CPU can do too.
  Target like_a_gpu = target;
  like_a_gpu.capability = 80;
  return trace(arguments, like_a_gpu, watching);
}

}  // namespace tw::language

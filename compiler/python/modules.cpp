#include "compiler/python/modules.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "compiler/python/limits.h"
#include "compiler/source/error.h"

namespace tw::python {
namespace {

using Kind = Node::Kind;
using Effect = ModuleCode::Writer::Effect;

constexpr auto kMutatingMethods =
    std::to_array<std::string_view>({"add", "append", "clear", "discard", "extend", "insert", "pop", "remove",
                                     "reverse", "setdefault", "sort", "update"});

/// By the name of a top-level function, the names that it declares `global`.
using GlobalsByFunction = std::map<std::string_view, std::set<std::string_view>>;

GlobalsByFunction declared_globals(const Node& module) {
  GlobalsByFunction globals;
  walk(module, [&](const Node& function) {
    if (function.kind != Kind::Def) return true;
    walk(function[1], [&](const Node& node) {
      if (node.kind != Kind::Nonlocal || node.text != "global") return true;
      for (const Node* name : node.children) globals[function.text].insert(name->text);
      return false;
    });
    return false;
  });
  return globals;
}

/// What one top-level statement does to each name.
class Effects {
 public:
  Effects(const Node& statement, const GlobalsByFunction& globals, std::vector<const Node*>& star_imports)
      : globals_(globals), star_imports_(star_imports) {
    const Kind kind = statement.kind;
    const bool simple = kind == Kind::Assign || kind == Kind::Annotated || kind == Kind::Def || kind == Kind::Class ||
                        kind == Kind::Import || kind == Kind::ImportFrom;
    binding_ = simple ? Effect::Replaces : Effect::MayBind;
    walk(statement, [&](const Node& node) { return enter(node); });
  }

  const std::map<std::string_view, Effect>& by_name() const { return effects_; }

 private:
  void note(std::string_view name, Effect effect) { effects_[name] = std::max(effects_[name], effect); }

  void note_target(const Node& target, Effect effect) {
    if (target.kind == Kind::Name) {
      note(target.text, effect);
    } else if (target.kind == Kind::Subscript || target.kind == Kind::Attribute) {
      note_target(target[0], Effect::Mutates);
    } else if (target.kind == Kind::Tuple || target.kind == Kind::List || target.kind == Kind::Starred) {
      for (const Node* part : target.children) note_target(*part, effect);
    }
  }

  bool enter(const Node& node) {
    switch (node.kind) {
      case Kind::Def:
      case Kind::Class: note(node.text, binding_); return false;
      case Kind::Lambda: return false;
      case Kind::Name: note(node.text, Effect::Reads); break;
      case Kind::Assign:
        for (size_t n = 0; n + 1 < node.children.size(); ++n) note_target(node[n], binding_);
        break;
      case Kind::Annotated:
        if (node.children[2]) note_target(node[0], binding_);
        break;
      case Kind::AugAssign:
      case Kind::For:
      case Kind::Walrus: note_target(node[0], Effect::MayBind); break;
      case Kind::Delete: note_target(node[0], Effect::Mutates); break;
      case Kind::WithItem:
        if (node.children[1]) note_target(node[1], Effect::MayBind);
        break;
      case Kind::ImportFrom:
        if (node[0].text == "*") star_imports_.push_back(&node);
        break;
      case Kind::Alias: note(bound_name(node), binding_); break;
      case Kind::Evaluate:
        // A method whose result is dropped is called for what it changes.
        if (const Node& call = node[0];
            call.kind == Kind::Call && call[0].kind == Kind::Attribute && call[0][0].kind == Kind::Name) {
          note(call[0][0].text, Effect::Mutates);
        }
        break;
      case Kind::Call:
        if (const auto callee = globals_.find(node[0].source);
            callee != globals_.end() && called_.insert(callee->first).second) {
          for (const std::string_view name : callee->second) note(name, Effect::MayBind);
        }
        if (node[0].kind == Kind::Attribute && std::ranges::binary_search(kMutatingMethods, node[0].text)) {
          note_target(node[0][0], Effect::Mutates);
        }
        break;
      default: break;
    }
    return true;
  }

  const GlobalsByFunction& globals_;
  std::vector<const Node*>& star_imports_;
  std::set<std::string_view> called_;
  Effect binding_;
  std::map<std::string_view, Effect> effects_;
};

}  // namespace

std::string_view bound_name(const Node& alias) {
  return alias.children[0] ? alias[0].text : std::string_view(alias.text).substr(0, alias.text.find('.'));
}

ModuleCode::ModuleCode(std::unique_ptr<const SyntaxTree> parsed) : tree(std::move(parsed)) {
  if (tree->root->kind != Kind::Block) return;
  const GlobalsByFunction globals = declared_globals(*tree->root);
  size_t effect_count = 0;
  for (size_t n = statements().size(); n-- > 0;) {
    const Node& statement = *statements()[n];
    const Effects effects(statement, globals, star_imports);
    // Calls to a function with many globals could make this grow as the square of the file.
    effect_count += effects.by_name().size();
    if (effect_count > size_t{2} * kMaxTokens) {
      throw Error(make_span(tree->file, statement.line, statement.column),
                  fmt::format("the file is past the limit of {} uses of globals", 2 * kMaxTokens));
    }
    for (const auto& [name, effect] : effects.by_name()) {
      if (effect == Effect::Reads) {
        const auto later = writers.find(name);
        const bool changed_later = later != writers.end() && later->second.back().effect != Effect::Replaces;
        if (statement.kind != Kind::Assign || !changed_later) continue;
      }
      writers[name].push_back({n, effect});
    }
  }
  for (auto& [name, list] : writers) std::ranges::reverse(list);
}

std::optional<ModuleFiles::Found> ModuleFiles::find(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = found_.find(path); known != found_.end()) return known->second;
  std::error_code ignored;
  for (const bool is_package : {true, false}) {
    const std::string file = path + (is_package ? "/__init__.py" : ".py");
    if (!std::filesystem::is_regular_file(file, ignored)) continue;
    try {
      return found_[path] = Found{&modules_.emplace_back(parse_module(read_source_file(file))), is_package};
    } catch (...) {
      failed_ = true;
      throw;
    }
  }
  return found_[path] =
             std::filesystem::is_directory(path, ignored) ? std::optional(Found{nullptr, true}) : std::nullopt;
}

std::optional<std::vector<std::string>> ModuleFiles::paths_asked() {
  const std::scoped_lock lock(mutex_);
  if (failed_) return std::nullopt;
  std::vector<std::string> paths;
  paths.reserve(found_.size());
  for (const auto& [path, found] : found_) paths.push_back(path);
  return paths;
}

}  // namespace tw::python

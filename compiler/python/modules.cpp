#include "compiler/python/modules.h"

#include <algorithm>
#include <array>
#include <filesystem>

namespace tw::python {
namespace {

using Kind = Node::Kind;
using Effect = ModuleCode::Writer::Effect;

constexpr auto kMutatingMethods =
    std::to_array<std::string_view>({"add", "append", "clear", "discard", "extend", "insert", "pop", "remove",
                                     "reverse", "setdefault", "sort", "update"});

/// What one top-level statement does to each name.
class Effects {
 public:
  Effects(const Node& statement, std::vector<const Node*>& star_imports) : star_imports_(star_imports) {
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
      case Kind::Call:
        if (node[0].kind == Kind::Attribute && std::ranges::binary_search(kMutatingMethods, node[0].text)) {
          note_target(node[0][0], Effect::Mutates);
        }
        break;
      default: break;
    }
    return true;
  }

  std::vector<const Node*>& star_imports_;
  Effect binding_;
  std::map<std::string_view, Effect> effects_;
};

}  // namespace

std::string_view bound_name(const Node& alias) {
  return alias.children[0] ? alias[0].text : std::string_view(alias.text).substr(0, alias.text.find('.'));
}

ModuleCode::ModuleCode(std::unique_ptr<const SyntaxTree> parsed) : tree(std::move(parsed)) {
  if (tree->root->kind != Kind::Block) return;
  for (size_t n = statements().size(); n-- > 0;) {
    const Node& statement = *statements()[n];
    const Effects effects(statement, star_imports);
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
    return found_[path] = Found{&modules_.emplace_back(parse_module(read_source_file(file))), is_package};
  }
  return found_[path] =
             std::filesystem::is_directory(path, ignored) ? std::optional(Found{nullptr, true}) : std::nullopt;
}

}  // namespace tw::python

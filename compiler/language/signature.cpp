#include "compiler/language/signature.h"

#include <algorithm>

#include "compiler/language/dtype.h"
#include "compiler/language/storage.h"
#include "compiler/python/modules.h"

namespace tw::language {
namespace {

using Kind = Node::Kind;
using python::Function;

bool is_tensor(const std::string& head) {
  return head == "T.Tensor" || head == "T.Buffer" || head == "T.StridedTensor" || head == "T.handle" ||
         head == "unsupported";
}

bool is_import(const Node& node) { return node.kind == Kind::Import || node.kind == Kind::ImportFrom; }

bool has_decorator(Interpreter& py, const Node& def, std::string_view name) {
  return std::ranges::any_of(def[2].children, [&](const Node* decorator) { return head_name(py, *decorator) == name; });
}

/// Whether a decorator is called with `private=True`.
bool is_private(const Node& def) {
  return std::ranges::any_of(def[2].children, [](const Node* decorator) {
    return decorator->kind == Kind::Call && std::ranges::any_of(decorator->children, [](const Node* part) {
             return part->kind == Kind::Keyword && part->text == "private" && (*part)[0].integer != 0;
           });
  });
}

/// Walks a function, and the module-level definitions that it mentions.
class Survey {
 public:
  Survey(Interpreter& py, const Function& function) : py_(py), function_(function) {}

  Signature run(bool is_prim_func) {
    const Interpreter::Activation activation(py_, function_, false);
    const Node& def = function_.node;
    visited_.insert(&def);
    for (const Node* parameter : function_.parameters()) {
      shadowed_.insert(parameter->text);
      if (parameter->children[0] && is_tensor(head_name(py_, (*parameter)[0])))
        signature_.tensors.insert(parameter->text);
    }
    visit(def[0], {});
    visit(def[1], {.is_own = true});
    if (is_prim_func) add_scalars(def, false);
    while (!pending_.empty()) {
      const Node* statement = pending_.back();
      pending_.pop_back();
      visit(*statement, {.is_conditional = true});
    }

    signature_.is_eager = !is_prim_func && !has_prim_func_ && (launches_ || !signature_.tensors.empty());
    if (!signature_.is_eager) signature_.tensors.clear();
    for (const Node* parameter : function_.parameters()) {
      if (is_prim_func || parameter->passing >= Node::Passing::Rest || signature_.tensors.contains(parameter->text))
        continue;
      const Node* fallback = parameter->children[1];
      signature_.parameters.push_back({parameter->text, fallback && fallback->kind != Kind::None});
    }
    signature_.own_parameters = signature_.parameters.size();
    for (const Parameter& size : sizes_) {
      if (std::ranges::count(signature_.parameters, size.name, &Parameter::name) == 0)
        signature_.parameters.push_back(size);
    }
    return std::move(signature_);
  }

 private:
  struct Context {
    bool is_own = false;          ///< In the function's body, and not in a function within it.
    bool is_conditional = false;  ///< It may never run.
  };

  void add_size(const std::string& name, bool is_optional) {
    py_.spend(sizes_.size());
    const auto known = std::ranges::find(sizes_, name, &Parameter::name);
    if (known == sizes_.end()) {
      sizes_.push_back({name, is_optional});
    } else {
      known->has_default = known->has_default && is_optional;
    }
  }

  void add_scalars(const Node& def, bool is_conditional) {
    for (const Node* parameter : def[0].children) {
      const Node* annotation = parameter->children[0];
      if (!annotation || annotation->kind == Kind::Call || annotation->kind == Kind::Subscript) continue;
      const std::string head = head_name(py_, *annotation);
      // A local name may stand for a dtype or for a tensor type.
      if (!is_tensor(head)) add_size(parameter->text, is_conditional || head.empty());
    }
  }

  void follow(const std::string& name) {
    const python::ModuleCode& code = *function_.module.code;
    const auto writers = code.writers.find(name);
    if (writers == code.writers.end() || shadowed_.contains(name) || function_.module.given.contains(name)) return;
    shadowed_.insert(name);
    for (const auto& writer : writers->second) {
      const Node* statement = code.statements()[writer.statement];
      if (!is_import(*statement) && visited_.insert(statement).second) pending_.push_back(statement);
    }
  }

  void visit_call(const Node& call, Context context) {
    const std::string& spelled = call[0].text;
    if (spelled != "const" && spelled != "dynamic" && spelled != "symbolic") return;
    if (call.children.size() < 2 || head_name(py_, call) != "T." + spelled) return;
    const Node& names = call[1].kind == Kind::Keyword ? call[1][0] : call[1];
    if (names.kind != Kind::String) return;
    for (const std::string& name : size_names(names.text)) add_size(name, context.is_conditional);
  }

  void visit(const Node& node, Context context) {
    switch (node.kind) {
      case Kind::Import:
      case Kind::ImportFrom: py_.execute(node); return;
      case Kind::Name: return follow(node.text);
      case Kind::Call: visit_call(node, context); break;
      case Kind::With: launches_ = launches_ || context.is_own; break;
      case Kind::If:
      case Kind::Conditional: context.is_conditional = true; break;
      case Kind::Annotated:
        if (context.is_own && !node.children[2] && node[0].kind == Kind::Name) {
          const std::string head = head_name(py_, node[1]);
          if (is_tensor(head) || (head.empty() && node[1].kind == Kind::Call)) signature_.tensors.insert(node[0].text);
        }
        break;
      case Kind::Def:
        if (has_decorator(py_, node, "T.prim_func")) {
          // A private function is either the kernel, or called by it and given its scalars.
          has_prim_func_ = has_prim_func_ || (context.is_own && !is_private(node));
          if (context.is_own || !is_private(node)) add_scalars(node, context.is_conditional || is_private(node));
        }
        context.is_own = false;
        break;
      default: break;
    }
    for (const Node* child : node.children) {
      if (child) visit(*child, context);
    }
  }

  Interpreter& py_;
  const Function& function_;
  Signature signature_;
  std::vector<Parameter> sizes_;
  std::set<std::string_view> shadowed_;  ///< Names that need no following.
  std::set<const Node*> visited_;
  std::vector<const Node*> pending_;
  bool has_prim_func_ = false;
  bool launches_ = false;
};

}  // namespace

Signature signature_of(Interpreter& py, const Function& function, bool is_prim_func) {
  return Survey(py, function).run(is_prim_func);
}

std::string head_name(Interpreter& py, const Node& node) {
  const Node& head = node.kind == Kind::Call || node.kind == Kind::Subscript ? node[0] : node;
  const Node* root = &head;
  while (root->kind == Kind::Attribute) root = root->children[0];
  if (root->kind != Kind::Name) return {};
  try {
    const Value value = py.evaluate(head);
    if (const auto* native = value.as<python::Native>()) return native->name;
    return value.as<TensorType>() ? "T.Tensor" : value.as<DType>() ? "dtype" : "";
  } catch (const Error& error) {
    return error.cause().starts_with("T.") ? "unsupported" : "";
  }
}

std::vector<std::string> kernel_names(Interpreter& py) {
  std::vector<std::string> kernels;
  std::vector<std::string> private_ones;
  python::walk(*py.frame().module->code->tree->root, [&](const Node& def) {
    if (def.kind != Kind::Def) return true;
    bool has_prim_func = false;
    python::walk(def[1], [&](const Node& inner) {
      if (is_import(inner)) py.execute(inner);
      has_prim_func = has_prim_func || (inner.kind == Kind::Def && has_decorator(py, inner, "T.prim_func"));
      return true;
    });
    const bool is_decorated = has_decorator(py, def, "tilelang.jit") || has_decorator(py, def, "T.prim_func");
    std::vector<std::string>& names = is_private(def) ? private_ones : kernels;
    if ((is_decorated || has_prim_func) && std::ranges::count(names, def.text) == 0) names.push_back(def.text);
    return false;
  });
  return kernels.empty() ? private_ones : kernels;
}

}  // namespace tw::language

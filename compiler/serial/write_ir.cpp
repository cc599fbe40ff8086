#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <unordered_map>

#include "compiler/serial/ir_file.h"
#include "compiler/serial/schema.h"
#include "compiler/source/error.h"

namespace tw::serial {
namespace {

using OrderedJson = nlohmann::ordered_json;
using python::Literal;

/// That of every source file.
constexpr size_t kMaxBytes = size_t{16} << 20;

std::string text_of(const OrderedJson& json) {
  return json.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

/// Puts each node in the table once, after all that it refers to.
class Writer {
 public:
  explicit Writer(std::filesystem::path folder) : folder_(std::move(folder)) {}

  const std::vector<std::string>& lines() const { return lines_; }

  template <HasSchema Record>
  OrderedJson json(const Record& record) {
    OrderedJson object = {{"node", kSchema<Record>.name}};
    for_each_field<Record>([&](const auto& field) { object[std::string(field.key)] = json(record.*field.member); });
    if constexpr (std::is_same_v<Record, tile::Region>) object["type"] = json(record.type());
    if constexpr (std::is_same_v<Record, SourceFile>) object["path"] = from_folder(record.path);
    return object;
  }

  OrderedJson json(const Literal& literal) {
    return std::visit([this](const auto& value) { return this->json(value); }, literal.value);
  }

  OrderedJson json(const Literal::Dict& dict) {
    OrderedJson object = OrderedJson::object();
    for (const auto& [key, value] : dict) object[key] = json(value);
    return object;
  }

 private:
  std::string from_folder(const std::filesystem::path& path) const {
    if (folder_.empty() || path.empty() || path.is_absolute()) return path;
    return absolute(path).lexically_normal().lexically_proximate(absolute(folder_).lexically_normal());
  }

  static OrderedJson json(Literal::None /*none*/) { return nullptr; }
  static OrderedJson json(const std::string& text) { return text; }
  static OrderedJson json(ir::Type type) { return to_string(type); }
  static OrderedJson json(std::integral auto number) { return number; }
  static OrderedJson json(double number) {
    return std::isfinite(number) ? OrderedJson(number) : OrderedJson(fmt::to_string(number));
  }

  template <class Enum>
  requires std::is_enum_v<Enum>
  static OrderedJson json(Enum value) { return kNames<Enum>.at(static_cast<size_t>(value)); }

  template <class Item>
  OrderedJson json(const std::vector<Item>& items) {
    OrderedJson array = OrderedJson::array();
    for (const Item& item : items) array.push_back(json(item));
    return array;
  }

  template <class Value>
  OrderedJson json(const std::optional<Value>& value) {
    return value ? json(*value) : OrderedJson();
  }

  /// A file, span or buffer. Only a buffer is known by its identity.
  template <HasSchema Record>
  OrderedJson json(const std::shared_ptr<const Record>& node) {
    return reference(node.get(), !std::is_same_v<Record, ir::BufferNode>, [&] { return json(*node); });
  }

  OrderedJson json(const ir::Expr& expr) {
    return reference(expr.get(), expr && (expr->op == ir::Op::Int || expr->op == ir::Op::Float), [&] {
      const ir::Op op = expr->op;
      OrderedJson object = {{"node", json(op)}, {"type", json(expr->type)}};
      if (op == ir::Op::Int) object["value"] = expr->int_value;
      if (op == ir::Op::Float) object["value"] = json(expr->float_value);
      if (op == ir::Op::Extract) object["lane"] = expr->int_value;
      if (op == ir::Op::Var || op == ir::Op::Call) object["name"] = expr->name;
      if (expr->buffer) object["buffer"] = json(expr->buffer);
      if (op != ir::Op::Int && op != ir::Op::Float && op != ir::Op::Var) object["args"] = json(expr->args);
      object["span"] = json(expr->span);
      return object;
    });
  }

  OrderedJson json(const ir::Stmt& stmt) {
    OrderedJson id;
    const auto write = [&]<class Node>(const Node& /*kind*/) {
      const Node* node = stmt.as<Node>();
      id = reference(node, false, [&] {
        OrderedJson object = json(*node);
        object["span"] = json(stmt.span());
        return object;
      });
      return node != nullptr;
    };
    if (stmt && !any_statement_kind(write)) throw std::logic_error(fmt::format("a {} has no schema", stmt.kind()));
    return id;
  }

  /// The id of a node, or null. With `by_value`, nodes that are written alike share an entry.
  OrderedJson reference(const void* node, bool by_value, const std::function<OrderedJson()>& write) {
    if (node == nullptr) return nullptr;
    if (const auto known = ids_.find(node); known != ids_.end()) return known->second;
    const std::string text = text_of(write());
    const size_t id = by_value ? ids_by_text_.try_emplace(text, lines_.size()).first->second : lines_.size();
    if (id == lines_.size()) lines_.push_back(fmt::format("{{\"id\":{},{}", id, text.substr(1)));
    return ids_[node] = id;
  }

  std::filesystem::path folder_;
  std::vector<std::string> lines_;
  std::unordered_map<const void*, size_t> ids_;
  std::unordered_map<std::string, size_t> ids_by_text_;
};

}  // namespace

std::string write_ir(const IrFile& contents, const std::filesystem::path& folder) {
  Writer writer(folder);
  std::vector<std::string> functions;
  functions.reserve(contents.module.functions.size());
  for (const ir::Function& function : contents.module.functions) functions.push_back(text_of(writer.json(function)));
  const OrderedJson configs = writer.json(Literal::Dict(contents.pass_configs.begin(), contents.pass_configs.end()));
  std::string text = fmt::format(
      "{{\"format\":\"{}\",\"version\":{},\n\"pass_configs\":{},\n\"nodes\":[\n{}\n],\n\"functions\":[\n{}\n]}}\n",
      kFormat, kVersion, text_of(configs), fmt::join(writer.lines(), ",\n"), fmt::join(functions, ",\n"));
  if (text.size() > kMaxBytes) throw Error({}, "as JSON, this IR is larger than the limit of 16 MiB");
  return text;
}

}  // namespace tw::serial

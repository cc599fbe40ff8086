#include "tuner/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "compiler/source/error.h"

namespace tw::tuner {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr size_t kMaxDepth = 32;

/// Follows the parser through the text, because nlohmann/json does not say where a token was.
class Cursor {
 public:
  explicit Cursor(std::shared_ptr<const SourceFile> file) : file_(std::move(file)), text_(file_->text) {}

  /// The place of the next key, scalar or bracket, which the parser has already accepted.
  Span take_token() {
    const size_t start = token_start();
    Span span = move_to(start);
    move_to(token_end(start));
    return span;
  }

  /// An offset that lies behind the cursor counts as the cursor's own.
  Span move_to(size_t offset) {
    for (; offset_ < std::min(offset, text_.size()); ++offset_) {
      const std::string_view rest = text_.substr(offset_);
      if (rest[0] == '\n' || (rest[0] == '\r' && !rest.starts_with("\r\n"))) {
        ++line_;
        line_start_ = offset_ + 1;
      }
    }
    return make_span(file_, line_, static_cast<int>(offset_ - line_start_) + 1);
  }

  size_t token_start() const {
    size_t at = offset_;
    while (true) {
      at = std::min(text_.find_first_not_of(" \t\r\n,:", at), text_.size());
      if (text_.substr(at).starts_with("//")) {
        at = text_.find_first_of("\r\n", at);
      } else if (text_.substr(at).starts_with("/*")) {
        at = std::min(text_.find("*/", at + 2), text_.size()) + 2;
      } else {
        return at;
      }
    }
  }

 private:
  size_t token_end(size_t start) const {
    if (std::string_view("[]{}").find(text_.at(start)) != std::string_view::npos) return start + 1;
    if (text_[start] != '"') return text_.find_first_not_of("+-.0123456789Eaeflnrstu", start);
    size_t at = start + 1;
    while (text_.at(at) != '"') at += text_[at] == '\\' ? 2 : 1;
    return at + 1;
  }

  std::shared_ptr<const SourceFile> file_;
  std::string_view text_;
  size_t offset_ = 0;
  size_t line_start_ = 0;
  int line_ = 1;
};

/// The library's message without its own prefix, position and echo of the input.
std::string syntax_cause(std::string message) {
  message.erase(0, message.find("] ") + 2);
  if (const size_t dash = message.find(" - "); dash != std::string::npos) message.erase(0, dash + 3);
  constexpr size_t kLongest = 200;
  return message.substr(0, std::min(message.find("; last read"), kLongest));
}

std::string syntax_hint(const std::string& cause) {
  if (cause.starts_with("invalid literal")) {
    return "JSON has strings and keys in double quotes, true, false and null in lower case, and comments after //";
  }
  const bool closed_early =
      cause.starts_with("unexpected '}'; expected string") || cause.starts_with("unexpected ']'; expected '['");
  return closed_early ? "JSON allows no comma after the last item" : "";
}

class TreeBuilder final : public OrderedJson::json_sax_t {
 public:
  explicit TreeBuilder(const std::shared_ptr<const SourceFile>& file) : cursor_(file) {}

  JsonNode take_root() { return std::move(root_); }

  bool null() override { return add_scalar({}); }
  bool boolean(bool value) override { return add_scalar({value}); }
  bool number_integer(int64_t value) override { return add_scalar({value}); }
  bool number_unsigned(uint64_t value) override {
    if (value > std::numeric_limits<int64_t>::max()) throw too_large();
    return add_scalar({static_cast<int64_t>(value)});
  }
  bool number_float(double value, const std::string& spelling) override {
    if (spelling.find_first_of(".eE") == std::string::npos) throw too_large();
    return add_scalar({value});
  }
  bool string(std::string& value) override { return add_scalar({std::move(value)}); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_array(size_t /*size*/) override { return open(JsonNode::Kind::List); }
  bool start_object(size_t /*size*/) override { return open(JsonNode::Kind::Object); }
  bool end_array() override { return close(); }
  bool end_object() override { return close(); }

  bool key(std::string& name) override {
    key_span_ = cursor_.take_token();
    if (!open_.back().keys.insert(name).second) throw Error(key_span_, fmt::format("the key '{}' is repeated", name));
    key_ = std::move(name);
    return true;
  }

  bool parse_error(size_t bytes_read, const std::string& /*token*/, const OrderedJson::exception& error) override {
    const std::string cause = syntax_cause(error.what());
    const size_t last_read = std::max<size_t>(bytes_read, 1) - 1;
    throw Error(cursor_.move_to(std::min(cursor_.token_start(), last_read)), "bad JSON: " + cause, syntax_hint(cause));
  }

 private:
  struct Container {
    JsonNode* node;
    std::set<std::string> keys;
  };

  Error too_large() { return {cursor_.take_token(), "this integer does not fit in 64 bits"}; }

  JsonNode& add(JsonNode::Kind kind) {
    JsonNode& node = open_.empty() ? root_ : open_.back().node->items.emplace_back();
    node.kind = kind;
    node.span = cursor_.take_token();
    node.key = std::exchange(key_, {});
    node.key_span = std::exchange(key_span_, {});
    return node;
  }

  bool add_scalar(Literal value) {
    add(JsonNode::Kind::Scalar).scalar = std::move(value);
    return true;
  }

  bool open(JsonNode::Kind kind) {
    JsonNode& node = add(kind);
    if (open_.size() == kMaxDepth) throw Error(node.span, fmt::format("nested deeper than the limit of {}", kMaxDepth));
    open_.push_back({&node, {}});
    return true;
  }

  bool close() {
    cursor_.take_token();
    open_.pop_back();
    return true;
  }

  Cursor cursor_;
  JsonNode root_;
  std::vector<Container> open_;
  std::string key_;
  Span key_span_;
};

struct ToJson {
  OrderedJson operator()(Literal::None /*none*/) const { return nullptr; }
  OrderedJson operator()(const auto& scalar) const { return scalar; }
  OrderedJson operator()(const Literal::List& list) const {
    OrderedJson array = OrderedJson::array();
    for (const Literal& item : list) array.push_back(std::visit(*this, item.value));
    return array;
  }
  OrderedJson operator()(const Literal::Dict& dict) const {
    OrderedJson object = OrderedJson::object();
    for (const auto& [key, item] : dict) object[key] = std::visit(*this, item.value);
    return object;
  }
};

}  // namespace

JsonNode parse_json(const std::shared_ptr<const SourceFile>& file) {
  if (file->text.empty()) throw Error(Cursor(file).move_to(0), "bad JSON: the file is empty");
  // The library would take a zero byte for the end of the text.
  if (const size_t zero = file->text.find('\0'); zero != std::string::npos) {
    throw Error(Cursor(file).move_to(zero), "bad JSON: a zero byte", "save the file as UTF-8 text");
  }
  TreeBuilder builder(file);
  OrderedJson::sax_parse(file->text, &builder, OrderedJson::input_format_t::json, /*strict=*/true,
                         /*ignore_comments=*/true);
  return builder.take_root();
}

Literal to_literal(const JsonNode& node) {
  if (node.kind == JsonNode::Kind::Scalar) return node.scalar;
  if (node.kind == JsonNode::Kind::List) {
    Literal::List list;
    for (const JsonNode& item : node.items) list.push_back(to_literal(item));
    return {std::move(list)};
  }
  Literal::Dict dict;
  for (const JsonNode& item : node.items) dict.emplace_back(item.key, to_literal(item));
  return {std::move(dict)};
}

Literal to_literal(const Arguments& arguments) { return {Literal::Dict(arguments.begin(), arguments.end())}; }

std::string to_json(const Literal& value) {
  return std::visit(ToJson(), value.value).dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

Arguments arguments_from_json(const std::string& text, const std::string& origin) {
  const JsonNode root = parse_json(std::make_shared<const SourceFile>(SourceFile{origin, text}));
  if (root.kind != JsonNode::Kind::Object) throw Error(root.span, "expected an object of arguments");
  Arguments arguments;
  for (const JsonNode& item : root.items) arguments[item.key] = to_literal(item);
  return arguments;
}

}  // namespace tw::tuner

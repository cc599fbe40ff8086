#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>
#include <variant>

#include "compiler/serial/ir_file.h"
#include "compiler/serial/outline.h"
#include "compiler/serial/schema.h"
#include "compiler/source/error.h"
#include "compiler/tile/verifier.h"

namespace tw::serial {
namespace {

using Json = nlohmann::json;
using ir::Op;
using python::Literal;

// A file stores a shared node once, but every pass walks it once for each use. These bound that walk.
constexpr int kMaxHeight = 400;  ///< Of an expression, of a statement without its expressions, and of a span's calls.
constexpr int64_t kMaxExpressionSize = 40'000;
constexpr int64_t kMaxSize = 4'000'000;
constexpr int64_t kStatementSize = 20;
constexpr int64_t kTextBytesPerSize = 64;

using File = std::shared_ptr<const SourceFile>;
using Node = std::variant<File, Span, ir::Buffer, ir::Expr, ir::Stmt>;
constexpr std::array<std::string_view, 5> kSorts = {"a File", "a Span", "a Buffer", "an expression", "a statement"};

Literal literal_of(const Json& json) {
  if (json.is_boolean()) return {json.get<bool>()};
  if (json.is_number_integer()) return {json.get<int64_t>()};
  if (json.is_number()) return {json.get<double>()};
  if (json.is_string()) return {json.get<std::string>()};
  Literal::List list;
  Literal::Dict dict;
  for (auto item = json.begin(); item != json.end(); ++item) {
    json.is_array() ? void(list.push_back(literal_of(*item))) : void(dict.emplace_back(item.key(), literal_of(*item)));
  }
  return json.is_null() ? Literal() : json.is_array() ? Literal{std::move(list)} : Literal{std::move(dict)};
}

/// Reads the table from first to last. A node refers only to those before it, so nothing recurses along the IR.
class Reader {
 public:
  /// With `points_into_file`, each node gets its place in the file as its span, whatever span it stores.
  Reader(const Outline& outline, bool points_into_file)
      : outline_(outline), points_into_file_(points_into_file), place_(outline.start) {}

  IrFile run(const Json& root) {
    check_version(root);
    Object document(*this, root);
    for (const char* key : {"format", "version"}) document.require(key);
    IrFile contents;
    if (const Json* configs = document.find("pass_configs")) {
      place_ = outline_.members.at("pass_configs").place;
      if (!configs->is_object()) mismatch("an object", *configs);
      for (const auto& item : configs->items()) contents.pass_configs[item.key()] = literal_of(item.value());
    }
    for_each_item(document, "nodes", [&](const Json& item) { read_node(item); });
    int64_t total = 0;
    for_each_item(document, "functions", [&](const Json& item) {
      read(item, contents.module.functions.emplace_back());
      if (total += size_; total > kMaxSize) fail_for_size();
    });
    place_ = outline_.start;
    document.finish();
    return contents;
  }

 private:
  struct Entry {
    Node node;
    int64_t size;  ///< Of the tree that it stands for.
    int height;
  };

  /// Hands out the members of a JSON object, and refuses those that nobody asked for.
  class Object {
   public:
    Object(Reader& reader, const Json& json) : reader_(reader), json_(json) {
      if (!json.is_object()) reader.mismatch("an object", json);
    }

    const Json* find(std::string_view key) {
      reader_.key_ = key;
      const auto found = json_.find(known_.emplace_back(key));
      return found == json_.end() ? nullptr : &*found;
    }

    const Json& require(std::string_view key) {
      const Json* found = find(key);
      if (found == nullptr) reader_.fail(fmt::format("the key '{}' is missing", key));
      return *found;
    }

    template <class Value>
    Value get(std::string_view key) {
      Value value{};
      reader_.read(require(key), value);
      return value;
    }

    void finish() const {
      for (auto item = json_.begin(); item != json_.end(); ++item) {
        if (std::ranges::count(known_, item.key()) > 0) continue;
        reader_.fail(fmt::format("unknown key '{:.100}'", item.key()), suggest(item.key(), known_));
      }
    }

   private:
    Reader& reader_;
    const Json& json_;
    std::vector<std::string> known_;
  };

  [[noreturn]] void fail(std::string cause, std::string hint = {}) const {
    throw Error(place_, std::move(cause), std::move(hint));
  }

  [[noreturn]] void mismatch(std::string_view wanted, const Json& json) const {
    fail(fmt::format("'{}' must be {}, not {:.60}", key_, wanted,
                     json.is_structured() ? std::string("an ") + json.type_name() : json.dump(-1, ' ', true)));
  }

  [[noreturn]] void fail_for_size() const {
    fail(
        fmt::format("with its shared nodes written out, the IR is past the limit of {} operations, or {} in one "
                    "expression",
                    kMaxSize, kMaxExpressionSize));
  }

  void check_version(const Json& root) {
    if (!root.is_object() || root.value("format", Json()) != std::string(kFormat)) {
      fail(fmt::format("this is no IR file: its \"format\" is not \"{}\"", kFormat),
           root.contains("kernel") ? "this command takes a kernel's file, not a job" : "");
    }
    const auto version = Object(*this, root).get<int64_t>("version");
    if (version < 1 || version > kVersion) {
      fail(fmt::format("the file has version {} of the IR format, and this release reads up to version {}", version,
                       kVersion),
           "upgrade Tilewright, or write the file again from its kernel");
    }
  }

  void for_each_item(Object& document, const char* key, const std::function<void(const Json&)>& action) {
    place_ = outline_.start;
    const Json& items = document.require(key);
    const Outline::Member& member = outline_.members.at(key);
    place_ = member.place;
    if (!items.is_array()) mismatch("an array", items);
    for (size_t n = 0; n < items.size(); ++n) {
      key_ = key;
      place_ = default_span_ = member.items.at(n);
      size_ = 1;
      heights_ = {};
      action(items[n]);
    }
  }

  void read_node(const Json& json) {
    Object object(*this, json);
    const auto id = object.get<int64_t>("id");
    Node node = node_of(object.get<std::string>("node"), object);
    object.finish();
    const size_t sort = node.index();
    if (heights_.at(sort) >= kMaxHeight) fail(fmt::format("the IR is nested deeper than the limit of {}", kMaxHeight));
    const bool is_walked = !std::holds_alternative<File>(node) && !std::holds_alternative<Span>(node);
    if (is_walked && size_ > (std::holds_alternative<ir::Expr>(node) ? kMaxExpressionSize : kMaxSize)) fail_for_size();
    if (!table_.try_emplace(id, Entry{std::move(node), is_walked ? size_ : 0, heights_.at(sort) + 1}).second) {
      fail(fmt::format("the id {} is used twice", id));
    }
  }

  Node node_of(const std::string& name, Object& object) {
    if (name == kSchema<SourceFile>.name) return file_of(object);
    if (name == kSchema<Place>.name) return place_of(object);
    if (name == kSchema<ir::BufferNode>.name) return buffer_of(object);
    if (const auto* op = std::ranges::find(kNames<Op>, name); op != kNames<Op>.end()) {
      return expr_of(static_cast<Op>(op - kNames<Op>.begin()), object);
    }
    ir::Stmt stmt;
    std::vector<std::string> kinds;
    const bool is_known = any_statement_kind([&](auto node) {
      if (kinds.emplace_back(node.kind) != name) return false;
      default_span_ = span_of(object);
      read_fields(object, node);
      stmt = {std::move(node), default_span_};
      return true;
    });
    if (!is_known) fail(fmt::format("unknown node '{:.100}'", name), suggest(name, kinds));
    size_ += kStatementSize;
    const auto* sequence = stmt.as<ir::Seq>();
    const auto is_irregular = [](const ir::Stmt& part) { return !part || part.as<ir::Seq>(); };
    if (sequence && (sequence->stmts.size() < 2 || std::ranges::any_of(sequence->stmts, is_irregular))) {
      fail("a Seq must hold two or more statements, none of them a Seq or null");
    }
    return stmt;
  }

  template <class Record>
  std::shared_ptr<const Record> shared(Object& object) {
    Record record;
    read_fields(object, record);
    return std::make_shared<const Record>(std::move(record));
  }

  /// A relative path leads from the folder of the IR's file.
  File file_of(Object& object) {
    SourceFile file;
    read_fields(object, file);
    const std::filesystem::path folder = std::filesystem::path(outline_.start->file->path).parent_path();
    if (!folder.empty() && !file.path.starts_with('/')) file.path = (folder / file.path).lexically_normal();
    return std::make_shared<const SourceFile>(std::move(file));
  }

  Span place_of(Object& object) {
    Span span = shared<Place>(object);
    if (span->line < 1 || span->column < 0) fail("a span's line must be at least 1, and its column not negative");
    constexpr size_t kLongestName = 4096;
    if (std::max(span->function.size(), span->file->path.size()) > kLongestName) {
      fail(fmt::format("a span's path or function is longer than the limit of {} bytes", kLongestName));
    }
    return span;
  }

  ir::Buffer buffer_of(Object& object) {
    ir::Buffer buffer = shared<ir::BufferNode>(object);
    if (!std::ranges::all_of(buffer->shape, [](const ir::Expr& size) { return size->op == Op::Int; })) {
      fail("the shape of a buffer must be static");
    }
    size_ = std::ssize(buffer->name) / kTextBytesPerSize;  // A use of the buffer does not walk its shape.
    return buffer;
  }

  /// The node is kept as it was stored, and not folded again.
  ir::Expr expr_of(Op op, Object& object) {
    ir::ExprNode node{.op = op, .type = object.get<ir::Type>("type"), .span = span_of(object)};
    if (op == Op::Int) {
      node.int_value = object.get<int64_t>("value");
      if (!(node.type.is_integer() || node.type.is_bool()) || wrap_to(node.type, node.int_value) != node.int_value) {
        fail(fmt::format("{} is no value of the type {}", node.int_value, to_string(node.type)));
      }
    } else if (op == Op::Float) {
      if (!node.type.is_float()) fail("a Float cannot have the type " + to_string(node.type));
      node.float_value = round_to(node.type, object.get<double>("value"));
    } else if (op != Op::Var) {
      node.args = object.get<std::vector<ir::Expr>>("args");
    }
    if (op == Op::Extract) node.int_value = object.get<int64_t>("lane");
    if (op == Op::Var || op == Op::Call) node.name = object.get<std::string>("name");
    if (op == Op::Load || op == Op::Address) node.buffer = object.get<ir::Buffer>("buffer");
    return ir::Expr(std::make_shared<const ir::ExprNode>(std::move(node)));
  }

  /// Without a span, a region takes that of its statement, and any other node its place in the file.
  Span span_of(Object& object) {
    Span span = default_span_;
    if (const Json* stored = object.find("span")) read(*stored, span);
    return points_into_file_ ? place_ : span;
  }

  template <class Record>
  void read_fields(Object& object, Record& record) {
    for_each_field<Record>([&](const auto& field) {
      auto& member = record.*field.member;
      if constexpr (std::is_same_v<decltype(member), Span&>) {
        if (field.key == "span") return void(member = span_of(object));
      }
      if (const Json* json = field.is_optional ? object.find(field.key) : &object.require(field.key))
        read(*json, member);
    });
  }

  template <HasSchema Record>
  void read(const Json& json, Record& record) {
    Object object(*this, json);
    if (const Json& name = object.require("node"); name != std::string(kSchema<Record>.name))
      mismatch(kSchema<Record>.name, name);
    read_fields(object, record);
    if constexpr (std::is_same_v<Record, tile::Region>) {
      if (object.find("type") && object.get<ir::Type>("type") != record.type()) {
        fail(fmt::format("a region of '{}' must have its type, {}", record.buffer->name, to_string(record.type())));
      }
    }
    object.finish();
  }

  template <class Item>
  void read(const Json& json, std::vector<Item>& items) {
    if (!json.is_array()) mismatch("an array", json);
    for (const Json& item : json) read(item, items.emplace_back());
    if constexpr (!std::is_same_v<Item, ir::Expr>) size_ += std::ssize(items);
  }

  template <class Value>
  void read(const Json& json, std::optional<Value>& value) {
    if (!json.is_null()) read(json, value.emplace(Value{}));
  }

  /// A reference to an earlier node. Only spans and statements may be null.
  template <class Sort>
  requires std::is_class_v<Sort> && std::is_constructible_v<Node, std::in_place_type_t<Sort>>
  void read(const Json& json, Sort& node) {
    node = {};
    const size_t sort = Node(node).index();
    if (json.is_null() && (std::is_same_v<Sort, Span> || std::is_same_v<Sort, ir::Stmt>)) return;
    const auto found = json.is_number_integer() ? table_.find(json.get<int64_t>()) : table_.end();
    if (found == table_.end() || found->second.node.index() != sort) {
      mismatch(fmt::format("the id of {} that stands before it", kSorts.at(sort)), json);
    }
    node = std::get<Sort>(found->second.node);
    size_ += found->second.size;
    heights_.at(sort) = std::max(heights_.at(sort), found->second.height);
  }

  template <class Enum>
  requires std::is_enum_v<Enum>
  void read(const Json& json, Enum& value) {
    const auto* found = std::ranges::find(kNames<Enum>, json.is_string() ? json.get<std::string>() : "");
    if (found == kNames<Enum>.end()) mismatch(fmt::format("one of {}", fmt::join(kNames<Enum>, ", ")), json);
    value = static_cast<Enum>(found - kNames<Enum>.begin());
  }

  template <std::signed_integral Integer>
  void read(const Json& json, Integer& number) const {
    const bool fits = json.is_number_unsigned()
                          ? std::in_range<Integer>(json.get<uint64_t>())
                          : json.is_number_integer() && std::in_range<Integer>(json.get<int64_t>());
    if (!fits) mismatch(fmt::format("an integer of {} bits", 8 * sizeof(Integer)), json);
    number = json.get<Integer>();
  }

  void read(const Json& json, bool& flag) const {
    if (!json.is_boolean()) mismatch("true or false", json);
    flag = json.get<bool>();
  }

  void read(const Json& json, double& number) const {
    const bool is_special = json == "inf" || json == "-inf" || json == "nan" || json == "-nan";
    if (!json.is_number() && !is_special) mismatch(R"(a number, "inf", "-inf" or "nan")", json);
    number = is_special ? std::stod(json.get<std::string>()) : json.get<double>();
  }

  void read(const Json& json, std::string& text) {
    if (!json.is_string()) mismatch("a string", json);
    text = json.get<std::string>();
    size_ += std::ssize(text) / kTextBytesPerSize;
  }

  void read(const Json& json, ir::Type& type) const {
    const std::string text = json.is_string() ? json.get<std::string>() : "";
    const size_t times = std::min(text.find('x'), text.size());
    type = text == "pointer" ? ir::kPointer : ir::parse_type(text.substr(0, times)).value_or(ir::kVoid);
    if (times < text.size()) std::from_chars(text.data() + times + 1, text.data() + text.size(), type.lanes);
    if (to_string(type) != text || (type.is_vector() && type.bits == 0)) mismatch("a type such as \"float32\"", json);
  }

  const Outline& outline_;
  const bool points_into_file_;
  std::map<int64_t, Entry> table_;
  // Of the node that is being read.
  Span place_;
  Span default_span_;
  std::string_view key_;
  int64_t size_ = 0;
  std::array<int, kSorts.size()> heights_{};  ///< Of the highest node of each sort that it refers to.
};

}  // namespace

IrFile read_ir(const std::shared_ptr<const SourceFile>& file, void (*verify)(const ir::Module&)) {
  const Outline outline = outline_of(file);
  const Json root = Json::parse(file->text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  const auto fault_in = [&](const IrFile& contents) -> std::optional<ir::InvalidIr> {
    try {
      (verify ? verify : tile::verify)(contents.module);
    } catch (const ir::InvalidIr& fault) {
      return fault;
    }
    return std::nullopt;
  };
  IrFile contents = Reader(outline, false).run(root);
  const auto fault = fault_in(contents);
  if (!fault) return contents;

  // The stored spans point into the kernel, but what needs mending is the file.
  const auto placed = fault_in(Reader(outline, true).run(root));
  const Span& origin = fault->span();
  throw Error(
      placed && placed->span() ? placed->span() : outline.start, "invalid IR: " + placed.value_or(*fault).cause(),
      origin && origin->file != file ? fmt::format("it came from {}:{}", origin->file->path, origin->line) : "");
}

bool claims_to_be_ir(const SourceFile& file) {
  return file.text.find(fmt::format("\"{}\"", kFormat)) != std::string::npos;
}

}  // namespace tw::serial

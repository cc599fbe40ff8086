#include "compiler/language/dtype.h"

#include <fmt/core.h>

#include "compiler/language/scalars.h"

namespace tw::language {
namespace {

struct Spelling {
  std::string_view name;
  int bits;
  std::optional<ir::Type> type;  ///< Nothing for a dtype that is not supported.
};

constexpr ir::Type signed_type(uint8_t bits) { return {ir::Type::Code::Int, bits}; }
constexpr ir::Type unsigned_type(uint8_t bits) { return {ir::Type::Code::UInt, bits}; }

constexpr Spelling kDTypes[] = {{"float16", 16, ir::kFloat16},
                                {"float32", 32, ir::kFloat32},
                                {"bfloat16", 16, ir::kBFloat16},
                                {"float64", 64, ir::kFloat64},
                                {"tfloat32", 32, ir::kFloat32},
                                {"bool", 8, ir::kBool},
                                {"int8", 8, signed_type(8)},
                                {"int16", 16, signed_type(16)},
                                {"int32", 32, ir::kInt32},
                                {"int64", 64, ir::kInt64},
                                {"uint8", 8, unsigned_type(8)},
                                {"uint16", 16, unsigned_type(16)},
                                {"uint32", 32, unsigned_type(32)},
                                {"uint64", 64, unsigned_type(64)},
                                {"float8_e4m3", 8, ir::kFloat8E4M3},
                                {"float8_e4m3fn", 8, ir::kFloat8E4M3},
                                {"float8_e4m3fnuz", 8},
                                {"float8_e5m2", 8, ir::kFloat8E5M2},
                                {"float8_e5m2fnuz", 8},
                                {"float8_e8m0fnu", 8},
                                {"float4_e2m1fn", 4},
                                {"int4", 4},
                                {"uint4", 4}};

constexpr std::pair<std::string_view, std::string_view> kShortNames[] = {
    {"float", "float32"}, {"int", "int32"},      {"uint", "uint32"}, {"short", "int16"},
    {"long", "int64"},    {"double", "float64"}, {"half", "float16"}};

constexpr std::pair<std::string_view, Element> kNibbles[] = {{"int4", {signed_type(8), Nibble::Signed}},
                                                             {"uint4", {unsigned_type(8), Nibble::Unsigned}},
                                                             {"float4_e2m1fn", {ir::kFloat32, Nibble::Float}}};

constexpr Builtin kAsTorch{"as_torch", "", [](Call& c) { return c.callee.self; }};

}  // namespace

std::optional<Value> DType::attribute(Interpreter& py, const std::string& name) {
  if (name == "bits") return bits_;
  if (name == "bytes" || name == "itemsize") return (bits_ + 7) / 8;
  if (name == "lanes") return 1;
  if (name == kAsTorch.name) return py.make<python::Native>(kAsTorch, "", this);
  return std::nullopt;
}

Value DType::call(Interpreter& py, const python::CallArguments& arguments) {
  if (arguments.positional.empty() && arguments.keywords.empty()) {
    py.fail(fmt::format("T.{}() as a size that is found at run time is not supported", name_),
            "write n = T.dynamic(\"n\"), and give its value with --set n=VALUE");
  }
  if (arguments.positional.size() != 1 || !arguments.keywords.empty())
    py.fail(fmt::format("T.{} takes one value", name_));
  return scalar(py, expr_of(py, arguments.positional[0], type(py)));
}

ir::Type DType::type(Interpreter& py) const {
  if (!type_)
    py.fail(fmt::format("the dtype {} is not supported", name_),
            bits_ == 4 ? "only a buffer can have it; a store to one converts" : "");
  return *type_;
}

Element DType::element(Interpreter& py) const {
  for (const auto& [name, element] : kNibbles) {
    if (name == name_) return element;
  }
  return {type(py)};
}

DType* find_dtype(Interpreter& py, std::string_view name) {
  for (const auto& [short_name, full_name] : kShortNames) {
    if (name == short_name) name = full_name;
  }
  for (const Spelling& known : kDTypes) {
    if (name == known.name) return py.make<DType>(std::string(name), known.bits, known.type);
  }
  return nullptr;
}

std::vector<std::string> dtype_names() {
  std::vector<std::string> names;
  for (const Spelling& known : kDTypes) names.emplace_back(known.name);
  return names;
}

DType& dtype_of(Interpreter& py, Value spelling, std::string_view role) {
  if (auto* dtype = spelling.as<DType>()) return *dtype;
  const auto* python_type = spelling.as<python::Native>();
  const std::string* name = python_type ? &python_type->name : spelling.text();
  if (!name) py.mismatch(spelling, fmt::format("a dtype for {}", role));
  if (DType* dtype = find_dtype(py, *name)) return *dtype;
  if (*name == "T.handle")
    py.fail("a tensor of addresses (T.ptr) is not supported", "pass one tensor, and offsets into it");
  const std::string hint = suggest(*name, dtype_names());
  py.fail(fmt::format("the dtype '{}' is not supported", *name),
          hint.empty() ? "dtypes are spelled as float16, bfloat16, float32 and int32 are" : hint);
}

ir::Type type_argument(Call& call, std::string_view parameter) {
  return call.has(parameter) ? dtype_of(call.py, call[parameter], call.role(parameter)).type(call.py) : ir::kFloat32;
}

Value dtype_value(Interpreter& py, ir::Type type) { return find_dtype(py, ir::to_string(type)); }

Element element_argument(Call& call) {
  return call.has("dtype") ? dtype_of(call.py, call["dtype"], call.role("dtype")).element(call.py)
                           : Element{ir::kFloat32};
}

Value dtype_value(Interpreter& py, const Element& element) {
  for (const auto& [name, known] : kNibbles) {
    if (known.nibble == element.nibble) return find_dtype(py, name);
  }
  return dtype_value(py, element.type);
}

Value argument_value(Interpreter& py, const python::Literal& literal) {
  if (const auto* text = std::get_if<std::string>(&literal.value)) {
    const bool qualified = text->starts_with("T.") || text->starts_with("torch.");
    DType* dtype = find_dtype(py, qualified ? text->substr(text->find('.') + 1) : *text);
    if (dtype && (qualified || *dtype->text() == *text)) return dtype;
  }
  return py.from_literal(literal);
}

}  // namespace tw::language

#pragma once

#include <array>
#include <tuple>

#include "compiler/ir/probes.h"
#include "compiler/tile/alignment.h"
#include "compiler/tile/block.h"

// The names under which IR is stored. They are released: add to them, and change none.
namespace tw::serial {

template <class Record, class Value>
struct Field {
  std::string_view key;
  Value Record::*member;
  bool is_optional;
};

template <class Record, class Value>
constexpr Field<Record, Value> field(std::string_view key, Value Record::*member) {
  return {key, member, false};
}

/// A field that a file may leave out, as every file does that is older than the field. It then keeps its default.
template <class Record, class Value>
constexpr Field<Record, Value> optional(std::string_view key, Value Record::*member) {
  return {key, member, true};
}

template <class... Fields>
struct Schema {
  std::string_view name;
  std::tuple<Fields...> fields;
};

template <class Record, class... Values>
concept HasJust = requires(Values... values) {
  Record{values...};
}
&&!requires(Values... values) { Record{values..., {}}; };

template <class Record, class... Values>
constexpr Schema<Field<Record, Values>...> named(std::string_view name, Field<Record, Values>... fields) {
  static_assert(HasJust<Record, Values...>, "list every member, in order; a new one as optional(\"key\", &R::member)");
  return {name, {fields...}};
}

/// For each struct: its name, and all of its members.
template <class Record>
inline constexpr std::nullptr_t kSchema{};

/// For each enum: the names of its values, in order.
template <class Enum>
inline constexpr std::nullptr_t kNames{};

// clang-format off
#define TW_RECORD(Record, ...) template <> inline constexpr auto kSchema<Record> = [] { using R = Record; return named(__VA_ARGS__); }()
#define TW_ENUM(Enum, ...) template <> inline constexpr auto kNames<Enum> = std::to_array<std::string_view>({__VA_ARGS__})
// clang-format on

// The core dialect.
TW_ENUM(ir::Op, "Int", "Float", "Var", "Cast", "Neg", "Not", "BitNot", "Add", "Sub", "Mul", "Div", "Mod", "FloorDiv",
        "FloorMod", "Min", "Max", "BitAnd", "BitOr", "BitXor", "Shl", "Shr", "And", "Or", "Eq", "Ne", "Lt", "Le",
        "Select", "Load", "Address", "Call", "Broadcast", "Pack", "Extract");
TW_ENUM(ir::Scope, "global", "shared", "fragment", "local");
TW_ENUM(ir::LoopMode, "serial", "unrolled", "expanded", "vectorized");
TW_RECORD(SourceFile, "File", field("path", &R::path), field("text", &R::text));
TW_RECORD(Place, "Span", field("file", &R::file), field("line", &R::line), field("column", &R::column),
          optional("function", &R::function), optional("caller", &R::caller));
TW_RECORD(ir::BufferNode, "Buffer", field("name", &R::name), field("type", &R::type), field("shape", &R::shape),
          field("scope", &R::scope), optional("span", &R::span));
TW_RECORD(ir::Striding, "Striding", field("storage", &R::storage), field("shape", &R::shape),
          field("strides", &R::strides));
TW_RECORD(ir::Function, "Function", field("name", &R::name), field("params", &R::params), field("outputs", &R::outputs),
          field("body", &R::body), optional("span", &R::span), optional("private", &R::is_private),
          optional("scalars", &R::scalars), optional("scratch", &R::scratch), optional("strided", &R::strided),
          optional("sizes", &R::sizes));
TW_RECORD(ir::Raster, "Raster", field("panel", &R::panel), field("by_column", &R::by_column));
TW_RECORD(ir::Seq, R::kind, field("stmts", &R::stmts));
TW_RECORD(ir::Let, R::kind, field("var", &R::var), field("value", &R::value));
TW_RECORD(ir::Allocate, R::kind, field("buffer", &R::buffer), optional("offset", &R::offset));
TW_RECORD(ir::Store, R::kind, field("buffer", &R::buffer), field("indices", &R::indices), field("value", &R::value));
TW_RECORD(ir::Evaluate, R::kind, field("value", &R::value));
TW_RECORD(ir::If, R::kind, field("condition", &R::condition), field("then", &R::then), field("else", &R::otherwise));
TW_RECORD(ir::For, R::kind, field("var", &R::var), field("extent", &R::extent), field("body", &R::body),
          field("mode", &R::mode), optional("unroll_factor", &R::unroll_factor));
TW_RECORD(ir::While, R::kind, field("condition", &R::condition), field("body", &R::body));
TW_RECORD(ir::Jump, R::kind, field("leaves_loop", &R::leaves_loop));
TW_RECORD(ir::Marked, R::kind, field("mark", &R::mark), field("body", &R::body));
TW_RECORD(ir::Launch, R::kind, field("block_vars", &R::block_vars), field("grid", &R::grid),
          field("thread_var", &R::thread_var), field("threads", &R::threads), field("body", &R::body),
          optional("raster", &R::raster), optional("cluster", &R::cluster), optional("resident", &R::resident));
TW_RECORD(ir::Invoke, R::kind, field("callee", &R::callee), field("buffers", &R::buffers),
          field("scalars", &R::scalars), optional("stack", &R::stack));
TW_RECORD(ir::Trap, R::kind, field("message", &R::message), field("stack", &R::stack));
TW_RECORD(ir::Print, R::kind, field("texts", &R::texts), field("values", &R::values), optional("thread", &R::thread));

// The tile dialect.
TW_ENUM(tile::WarpPolicy, "square", "full_row", "full_col");
TW_RECORD(tile::Region, "tile.Region", field("buffer", &R::buffer), field("starts", &R::starts),
          field("extents", &R::extents), optional("span", &R::span));
TW_RECORD(tile::MemoryLayout, "tile.MemoryLayout", field("axes", &R::axes), field("offset", &R::offset),
          field("size", &R::size));
TW_RECORD(tile::FragmentLayout::Digit, "tile.Digit", field("extent", &R::extent), field("axis", &R::axis),
          field("stride", &R::stride));
TW_RECORD(tile::FragmentLayout, "tile.FragmentLayout", field("rank", &R::rank), field("threads", &R::threads),
          field("registers", &R::registers));
TW_RECORD(tile::BlockAxis, "tile.BlockAxis", field("var", &R::var), field("extent", &R::extent),
          field("reduces", &R::reduces));
TW_RECORD(tile::MatchBufferRegion, "tile.MatchBufferRegion", field("buffer", &R::buffer), field("source", &R::source),
          field("axes", &R::axes));
TW_RECORD(tile::Block, "tile.Block", field("name", &R::name), field("axes", &R::axes), field("matches", &R::matches),
          field("reads", &R::reads), field("writes", &R::writes), field("body", &R::body));
TW_RECORD(tile::BlockRealize, R::kind, field("values", &R::values), field("block", &R::block));
TW_RECORD(tile::Copy, R::kind, field("source", &R::source), field("destination", &R::destination));
TW_RECORD(tile::Fill, R::kind, field("destination", &R::destination), field("value", &R::value));
TW_RECORD(tile::Gemm, R::kind, field("a", &R::a), field("b", &R::b), field("c", &R::c),
          field("transpose_a", &R::transpose_a), field("transpose_b", &R::transpose_b), field("policy", &R::policy),
          field("clear", &R::clear));
TW_RECORD(tile::Reduce, R::kind, field("source", &R::source), field("destination", &R::destination),
          field("axis", &R::axis), field("op", &R::op), field("of_magnitudes", &R::of_magnitudes),
          field("clear", &R::clear));
TW_RECORD(tile::Scan, R::kind, field("buffer", &R::buffer), field("axis", &R::axis), field("op", &R::op),
          field("reverse", &R::reverse));
TW_RECORD(tile::Parallel, R::kind, field("vars", &R::vars), field("extents", &R::extents), field("body", &R::body),
          optional("layout", &R::layout), optional("bound", &R::is_bound));
TW_RECORD(tile::Pipelined, R::kind, field("var", &R::var), field("extent", &R::extent), field("body", &R::body),
          field("stages", &R::stages));
TW_RECORD(tile::Prefetch, R::kind, field("condition", &R::condition), field("source", &R::source));
TW_RECORD(tile::SetLayout, R::kind, field("buffer", &R::buffer), field("memory", &R::memory),
          field("fragment", &R::fragment));
TW_RECORD(tile::AlignStorage, R::kind, field("buffer", &R::buffer), field("bytes", &R::bytes));

#undef TW_RECORD
#undef TW_ENUM

/// Every kind of statement.
using Statements = std::tuple<ir::Seq, ir::Let, ir::Allocate, ir::Store, ir::Evaluate, ir::If, ir::For, ir::While,
                              ir::Jump, ir::Marked, ir::Launch, ir::Invoke, ir::Trap, ir::Print, tile::BlockRealize,
                              tile::Copy, tile::Fill, tile::Gemm, tile::Parallel, tile::Pipelined, tile::Prefetch,
                              tile::SetLayout, tile::AlignStorage, tile::Reduce, tile::Scan>;

template <class Record>
concept HasSchema = requires {
  kSchema<Record>.fields;
};

template <HasSchema Record>
void for_each_field(const auto& action) {
  std::apply([&](const auto&... fields) { (action(fields), ...); }, kSchema<Record>.fields);
}

/// Calls `action` with an empty statement of each kind, until it returns true. Returns whether it did.
bool any_statement_kind(const auto& action) {
  return std::apply([&](auto&&... nodes) { return (action(std::forward<decltype(nodes)>(nodes)) || ...); },
                    Statements());
}

}  // namespace tw::serial

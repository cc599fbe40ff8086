#include "runner/emulator/decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace tw::emulator {

const Symbol* Rows::find(std::string_view name, size_t scope) const {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  for (;; scope = syntax_.scopes[scope].parent) {
    const Scope& here = syntax_.scopes[scope];
    if (const auto found = here.symbols.find(name); found != here.symbols.end()) return &found->second;
    if (const auto found = here.numbered.find(stem); found != here.numbered.end() && stem != name)
      return &found->second;
    if (scope == 0) return nullptr;
  }
}

Reg Rows::add(uint64_t first_value) {
  program_.first_values.push_back(first_value);
  return static_cast<Reg>(program_.first_values.size() - 1);
}

Reg Rows::constant(uint64_t value) {
  const auto [entry, is_new] = constants_.try_emplace(value);
  return is_new ? entry->second = add(value) : entry->second;
}

Reg Rows::hidden(const std::string& name) {
  const auto [entry, is_new] = named_.try_emplace({nullptr, name});
  return is_new ? entry->second = add(kPoison) : entry->second;
}

Reg Rows::preset(const std::string& name, const std::function<uint64_t(const Warp&, int)>& value) {
  if (!named_.contains({nullptr, name})) program_.presets.push_back({hidden(name), value});
  return hidden(name);
}

std::optional<Reg> Rows::named(std::string_view name, size_t scope) {
  const Symbol* symbol = find(name, scope);
  if (symbol == nullptr) {
    const auto value = special_register(name);
    return value ? std::optional(preset(std::string(name), value)) : std::nullopt;
  }
  switch (symbol->kind) {
    case Symbol::Kind::Register: {
      const auto [entry, is_new] = named_.try_emplace({symbol, std::string(name)});
      return is_new ? entry->second = add(kPoison) : entry->second;
    }
    case Symbol::Kind::Shared:
    case Symbol::Kind::DynamicShared: {
      const uint64_t offset = symbol->kind == Symbol::Kind::Shared ? symbol->value : program_.dynamic_shared_start;
      return preset(fmt::format("shared {}", offset),
                    [offset](const Warp& warp, int) { return in_block(kSharedStart + offset, warp.block.rank); });
    }
    case Symbol::Kind::Generic:
    case Symbol::Kind::Local: return constant(symbol->value);
    default: return std::nullopt;
  }
}

Decoder::Decoder(const Statement& statement, size_t name_length, Instruction& instruction, const Syntax& syntax,
                 Rows& rows, Program& program)
    : instruction(instruction), syntax(syntax), rows(rows), program(program), statement_(statement) {
  for (std::string_view rest = statement.opcode.substr(name_length); !rest.empty();) {
    modifiers_.push_back(rest.substr(1, rest.find('.', 1) - 1));
    rest.remove_prefix(modifiers_.back().size() + 1);
  }
}

bool Decoder::take(std::string_view modifier) { return std::erase(modifiers_, modifier) > 0; }

std::string_view Decoder::take_any(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers) {
    if (take(modifier)) return modifier;
  }
  return {};
}

std::optional<std::string_view> Decoder::take_prefixed(std::string_view start) {
  const auto found = std::ranges::find_if(modifiers_, [&](std::string_view it) { return it.starts_with(start); });
  if (found == modifiers_.end()) return std::nullopt;
  const std::string_view rest = found->substr(start.size());
  modifiers_.erase(found);
  return rest;
}

Type Decoder::take_type() {
  const auto found = std::ranges::find_if(modifiers_, [](std::string_view it) { return parse_type(it).has_value(); });
  require(found != modifiers_.end());
  const Type type = *parse_type(*found);
  modifiers_.erase(found);
  return type;
}

std::optional<Rounding> Decoder::take_rounding() {
  if (take("rn")) return Rounding::NearestEven;
  if (take("rna")) return Rounding::NearestAway;
  if (take("rz")) return Rounding::TowardZero;
  if (take("rm")) return Rounding::Down;
  return take("rp") ? std::optional(Rounding::Up) : std::nullopt;
}

Space Decoder::take_space() {
  if (take("shared") || take("shared::cta")) return Space::Shared;
  if (take("shared::cluster")) return Space::ClusterShared;
  if (take("global") || take("const")) return Space::Global;
  if (take("local")) return Space::Local;
  return take_any({"param", "param::entry", "param::func"}).empty() ? Space::Generic : Space::Param;
}

void Decoder::ignore_hints() {
  while (take_prefixed("L1::") || take_prefixed("L2::")) continue;
  take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
}

void Decoder::require(bool holds) const {
  if (holds) return;
  throw Fault(Fault::Kind::UnknownInstruction,
              fmt::format("the emulator cannot run '{}'\n  at {}", statement_.opcode,
                          program.describe(static_cast<uint32_t>(&instruction - program.code.data()))));
}

const Term& Decoder::operand(size_t position) const {
  require(position < count());
  return statement_.operands[position];
}

bool Decoder::is_register(const Term& term) const {
  const Symbol* found = term.kind == Term::Kind::Name ? rows.find(term.name, statement_.scope) : nullptr;
  return found != nullptr && found->kind == Symbol::Kind::Register;
}

Reg Decoder::source(const Term& term, const Type& type) {
  if (term.kind == Term::Kind::Float64 && type == kF32) return rows.constant(kF32.encode(kF64.decode(term.value)));
  if (term.kind == Term::Kind::Float32 && type == kF64) return rows.constant(kF64.encode(kF32.decode(term.value)));
  if (term.kind >= Term::Kind::Integer && term.kind <= Term::Kind::Float64) return rows.constant(term.value);
  if (term.kind == Term::Kind::Vector && term.items.size() == 1) return source(term.items[0], type);
  require(term.kind == Term::Kind::Name && term.value == 0);
  const std::optional<Reg> reg = rows.named(term.name, statement_.scope);
  if (!reg) {
    throw Fault(Fault::Kind::UnknownInstruction,
                fmt::format("line {} of the PTX: the emulator does not know '{}'", statement_.ptx_line, term.name));
  }
  instruction.reads.push_back(*reg);
  return *reg;
}

Reg Decoder::destination(const Term& term) {
  if (term.kind == Term::Kind::Vector && term.items.size() == 1) return destination(term.items[0]);
  if (term.name == "_") return rows.hidden("sink");
  require(is_register(term));
  return instruction.writes.emplace_back(*rows.named(term.name, statement_.scope));
}

std::pair<Reg, Reg> Decoder::destination_pair(size_t position) {
  const Term& term = operand(position);
  if (term.kind != Term::Kind::Pair) return {destination(term), rows.hidden("sink")};
  return {destination(term.items[0]), destination(term.items[1])};
}

std::vector<Reg> Decoder::sources(const Term& term, const Type& type) {
  if (term.kind != Term::Kind::Vector) return {source(term, type)};
  std::vector<Reg> all(term.items.size());
  std::ranges::transform(term.items, all.begin(), [&](const Term& item) { return source(item, type); });
  return all;
}

std::vector<Reg> Decoder::destinations(const Term& term) {
  if (term.kind != Term::Kind::Vector) return {destination(term)};
  std::vector<Reg> all(term.items.size());
  std::ranges::transform(term.items, all.begin(), [&](const Term& item) { return destination(item); });
  return all;
}

Address Decoder::address(size_t position) {
  const Term& term = operand(position);
  require(term.kind != Term::Kind::Address || !term.items.empty());
  Term base = term.kind == Term::Kind::Address ? term.items[0] : term;
  const uint64_t offset = std::exchange(base.value, 0);
  const uint64_t bits = is_register(base) ? symbol(base, Symbol::Kind::Register).value : 64;
  return {source(base), offset, ~uint64_t{0} >> (64 - bits)};
}

int64_t Decoder::number(size_t position) const {
  require(operand(position).kind == Term::Kind::Integer);
  return static_cast<int64_t>(operand(position).value);
}

const Symbol& Decoder::symbol(const Term& term, Symbol::Kind kind) const {
  const Symbol* found = rows.find(term.name, statement_.scope);
  require(found != nullptr && found->kind == kind);
  return *found;
}

}  // namespace tw::emulator

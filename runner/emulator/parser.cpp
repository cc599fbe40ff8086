#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cstring>
#include <tuple>

#include "runner/emulator/numbers.h"
#include "runner/emulator/syntax.h"
#include "runner/emulator/tokens.h"

namespace tw::emulator {
namespace {

constexpr uint64_t kMostVariableBytes = uint64_t{1} << 30;
constexpr int kDeepestTerm = 8;

bool is_digit(std::string_view token) {
  return !token.empty() && std::isdigit(static_cast<unsigned char>(token[0])) != 0;
}

size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

struct Declarator {
  std::string_view name;
  Type type;
  size_t alignment = 1;
  std::optional<size_t> bytes;  ///< Nothing for `[]`.
};

/// Takes the next place in a memory that holds `used` bytes.
Slot place(const Declarator& variable, size_t& used) {
  const Slot slot{round_up(used, variable.alignment), variable.bytes.value_or(0)};
  used = slot.offset + slot.bytes;
  return slot;
}

class Parser {
 public:
  Parser(std::string_view ptx, Program& program) : tokens_(ptx), program_(program) {}

  Syntax run() && {
    while (!tokens_.peek().empty()) top_level();
    program_.dynamic_shared_start = round_up(program_.static_shared_bytes, dynamic_alignment_);
    return std::move(syntax_);
  }

 private:
  void top_level() {
    const std::string_view word = tokens_.next();
    if (word == ".version") {
      tokens_.next();
    } else if (word == ".address_size") {
      tokens_.expect("64");
    } else if (word == ".target") {
      const std::string_view chip = tokens_.next();
      std::from_chars(chip.data() + chip.find('_') + 1, chip.data() + chip.size(), program_.capability);
      while (tokens_.take(",")) tokens_.next();
    } else if (word == ".section") {
      while (tokens_.next() != "}") continue;
    } else if (word == ".entry") {
      kernel();
    } else if (word == ".func") {
      function();
    } else if (word != ".visible" && word != ".extern" && word != ".weak" && word != ".common") {
      directive(word);
    }
  }

  void directive(std::string_view word) {
    if (word == ".loc") return location();
    if (word == ".file") {
      const auto file = static_cast<int>(number());
      program_.files[file] = tokens_.next_string();
      while (tokens_.take(",")) number();
      return;
    }
    if (word == ".pragma") {
      while (tokens_.next() != ";") continue;
      return;
    }
    if (word == ".reg") {
      registers();
    } else if (word == ".local" || word == ".param") {
      local_variable(word == ".param");
    } else if (word == ".shared") {
      shared_variable();
    } else if (word == ".global" || word == ".const") {
      global_variable();
    } else {
      tokens_.fail(fmt::format("the emulator has no directive '{}'", word));
    }
    tokens_.expect(";");
  }

  /// Inlined code gets the line of its outermost call.
  void location() {
    const auto position = [&] { return std::tuple{number(), number(), number()}; };
    const auto here = position();
    SourceLine line{static_cast<int>(std::get<0>(here)), static_cast<int>(std::get<1>(here))};
    while (tokens_.take(",")) {
      if (tokens_.next() == "inlined_at") {
        line = outermost_[position()];
      } else {
        term();
      }
    }
    if (line.line != 0) source_ = line;
    outermost_[here] = source_;
  }

  Declarator declarator() {
    Declarator it;
    bool is_pointer = false;
    while (tokens_.peek().starts_with('.')) {
      const std::string_view word = tokens_.next().substr(1);
      if (word == "align") {
        const uint64_t alignment = number();
        if (!is_pointer) it.alignment = std::clamp<uint64_t>(alignment, 1, kMostVariableBytes);
      } else if (const std::optional<Type> type = parse_type(word)) {
        it.type = *type;
      } else if (word == "ptr") {
        is_pointer = true;
      } else if (!is_pointer) {
        tokens_.fail(fmt::format("the emulator has no variables that are '.{}'", word));
      }
    }
    it.name = tokens_.next();
    it.bytes = it.type.bytes();
    it.alignment = std::max(it.alignment, *it.bytes);
    while (tokens_.take("[")) {
      const bool is_sized = it.bytes && tokens_.peek() != "]";
      it.bytes = is_sized ? std::optional(*it.bytes * std::min(number(), 2 * kMostVariableBytes)) : std::nullopt;
      if (it.bytes > kMostVariableBytes) tokens_.fail("a variable is too large");
      tokens_.expect("]");
    }
    return it;
  }

  void declare(std::string_view name, Symbol symbol) { syntax_.scopes[scope_].symbols[name] = std::move(symbol); }

  void registers() {
    Declarator it = declarator();
    const Symbol symbol{Symbol::Kind::Register, static_cast<uint64_t>(it.type.bits * it.type.elements)};
    for (;; it.name = tokens_.next()) {
      if (tokens_.take("<")) {
        number();
        tokens_.expect(">");
        syntax_.scopes[scope_].numbered[it.name] = symbol;
      } else {
        declare(it.name, symbol);
      }
      if (!tokens_.take(",")) return;
    }
  }

  Slot local_variable(bool is_param) {
    const Declarator it = declarator();
    const Slot slot = place(it, program_.local_bytes);
    declare(it.name, {is_param ? Symbol::Kind::Generic : Symbol::Kind::Local,
                      slot.offset + (is_param ? kLocalWindow : 0), slot.bytes});
    return slot;
  }

  void shared_variable() {
    const Declarator it = declarator();
    if (it.bytes) return declare(it.name, {Symbol::Kind::Shared, place(it, program_.static_shared_bytes).offset});
    dynamic_alignment_ = std::max(dynamic_alignment_, it.alignment);
    declare(it.name, {Symbol::Kind::DynamicShared});
  }

  void global_variable() {
    const Declarator it = declarator();
    std::vector<Term> values;
    if (tokens_.take("=")) {
      const Term value = term();
      values = value.kind == Term::Kind::Vector ? value.items : std::vector{value};
    }
    const size_t size = it.type.bytes();
    std::vector<std::byte>& bytes = program_.variables[std::string(it.name)];
    bytes.resize(std::max(it.bytes.value_or(0), values.size() * size));
    for (size_t index = 0; index < values.size(); ++index) {
      uint64_t value = values[index].value;
      if (values[index].kind == Term::Kind::Name) value += syntax_.scopes[0].symbols[values[index].name].value;
      std::memcpy(&bytes[index * size], &value, size);
    }
    declare(it.name, {Symbol::Kind::Generic, reinterpret_cast<uint64_t>(bytes.data()), bytes.size()});
  }

  void open_scope(std::string_view function) {
    syntax_.scopes.push_back({scope_, function});
    scope_ = syntax_.scopes.size() - 1;
  }

  template <class Parameter>
  std::vector<Slot> parameters(Parameter parameter) {
    std::vector<Slot> slots;
    if (!tokens_.take("(")) return slots;
    while (!tokens_.take(")")) {
      tokens_.expect(".param");
      slots.push_back(parameter());
      tokens_.take(",");
    }
    return slots;
  }

  Extent extent() {
    Extent it{static_cast<int64_t>(number())};
    if (tokens_.take(",")) it.y = static_cast<int64_t>(number());
    if (tokens_.take(",")) it.z = static_cast<int64_t>(number());
    return it;
  }

  void kernel() {
    Kernel& kernel = program_.kernels[std::string(tokens_.next())];
    open_scope({});
    size_t bytes = 0;
    kernel.params = parameters([&] {
      const Declarator it = declarator();
      const Slot slot = place(it, bytes);
      declare(it.name, {Symbol::Kind::Generic, kParamWindow + slot.offset, slot.bytes});
      return slot;
    });
    while (tokens_.peek() != "{") {
      const std::string_view word = tokens_.next();
      if (word == ".maxntid") {
        kernel.most_threads = extent();
      } else if (word == ".reqntid") {
        kernel.required_threads = extent();
      } else if (word == ".reqnctapercluster") {
        kernel.cluster = extent();
      } else if (word == ".minnctapersm") {
        kernel.least_blocks = std::max(1, static_cast<int>(number()));
      } else if (word == ".maxnreg") {
        kernel.most_registers = static_cast<int>(number());
      } else if (word != ".explicitcluster") {
        directive(word);
      }
    }
    kernel.start = body("exit");
    for (const Statement& it : std::span(syntax_.statements).subspan(kernel.start)) {
      if (!it.opcode.starts_with("setmaxnreg.inc") || it.operands.empty()) continue;
      kernel.largest_increase =
          std::max(kernel.largest_increase, std::optional(static_cast<int>(it.operands[0].value)));
    }
  }

  void function() {
    open_scope({});
    const auto parameter = [&] { return local_variable(true); };
    Function function{.results = parameters(parameter)};
    const std::string_view name = syntax_.scopes[scope_].function = tokens_.next();
    function.params = parameters(parameter);
    tokens_.take(".noreturn");
    if (tokens_.take(";")) {
      scope_ = 0;
      syntax_.functions.emplace(name, function);
      return;
    }
    function.start = body("ret");
    syntax_.functions[name] = function;
  }

  /// Ends it with the instruction `last`, and leaves the scope of its parameters. Returns its first statement.
  uint32_t body(std::string_view last) {
    const size_t outermost = scope_;
    const auto start = static_cast<uint32_t>(syntax_.statements.size());
    source_ = {};
    tokens_.expect("{");
    while (scope_ != 0) {
      if (tokens_.take("{")) {
        open_scope(syntax_.scopes[scope_].function);
      } else if (tokens_.take("}")) {
        scope_ = syntax_.scopes[scope_].parent;
      } else if (tokens_.peek().starts_with('.')) {
        directive(tokens_.next());
      } else if (!tokens_.take(";")) {
        statement();
      }
    }
    syntax_.statements.push_back({.opcode = last, .scope = outermost, .source = source_, .ptx_line = tokens_.line()});
    return start;
  }

  void statement() {
    Statement it{.scope = scope_, .source = source_, .ptx_line = tokens_.line()};
    if (tokens_.take("@")) it.guard = term();
    it.opcode = tokens_.next();
    if (tokens_.take(":")) {
      const bool is_table = tokens_.take(".branchtargets");
      return declare(it.opcode, is_table ? Symbol{.kind = Symbol::Kind::Targets, .targets = terms(";")}
                                         : Symbol{Symbol::Kind::Label, syntax_.statements.size()});
    }
    while (tokens_.peek().starts_with('.')) {
      it.opcode = syntax_.joined_opcodes.emplace_front(std::string(it.opcode).append(tokens_.next()));
    }
    it.operands = terms(";");
    syntax_.statements.push_back(it);
    if (it.opcode != "call" && !it.opcode.starts_with("call.")) return;
    it.opcode = kAfterCall;
    syntax_.statements.push_back(it);
  }

  std::vector<Term> terms(std::string_view end, int depth = 0) {
    if (depth > kDeepestTerm) tokens_.fail("an operand is nested too deeply");
    std::vector<Term> all;
    while (!tokens_.take(end)) {
      if (!all.empty()) tokens_.expect(",");
      all.push_back(term(depth));
      if (tokens_.take("|")) all.back() = {.kind = Term::Kind::Pair, .items = {all.back(), term(depth)}};
    }
    return all;
  }

  Term term(int depth = 0) {
    if (tokens_.take("{")) return {.kind = Term::Kind::Vector, .items = terms("}", depth + 1)};
    if (tokens_.take("[")) return {.kind = Term::Kind::Address, .items = terms("]", depth + 1)};
    if (tokens_.take("(")) return {.kind = Term::Kind::List, .items = terms(")", depth + 1)};
    const bool negated = tokens_.take("!");
    const bool is_generic = tokens_.take("generic") && tokens_.take("(");
    Term it = tokens_.peek() == "-" || is_digit(tokens_.peek()) ? literal() : Term{.name = tokens_.next()};
    if (is_generic) tokens_.expect(")");
    while (tokens_.take("+") || tokens_.peek() == "-") it.value += literal().value;
    it.negated = negated;
    return it;
  }

  Term literal() {
    const bool negative = tokens_.take("-");
    std::string_view text = tokens_.peek();
    if (text.ends_with('U')) text.remove_suffix(1);
    const int prefix = text.size() > 2 && text[0] == '0' ? std::tolower(static_cast<unsigned char>(text[1])) : 0;
    const bool has_prefix = prefix == 'f' || prefix == 'd' || prefix == 'x' || prefix == 'b';
    Term it{prefix == 'f' ? Term::Kind::Float32 : prefix == 'd' ? Term::Kind::Float64 : Term::Kind::Integer};
    const char* const end = text.data() + text.size();
    std::from_chars_result result{};
    if (text.find('.') != std::string_view::npos) {
      double value = 0;
      result = std::from_chars(text.data(), end, value);
      it = {Term::Kind::Float64, {}, std::bit_cast<uint64_t>(value)};
    } else {
      const int base = prefix == 'b' ? 2 : has_prefix ? 16 : text.starts_with('0') ? 8 : 10;
      result = std::from_chars(text.data() + (has_prefix ? 2 : 0), end, it.value, base);
    }
    if (result.ec != std::errc() || result.ptr != end) tokens_.fail(fmt::format("expected a number, not '{}'", text));
    tokens_.next();
    const int sign_bit = it.kind == Term::Kind::Float32 ? 31 : 63;
    if (negative) it.value = it.kind == Term::Kind::Integer ? -it.value : it.value ^ uint64_t { 1 } << sign_bit;
    return it;
  }

  uint64_t number() { return literal().value; }

  Tokens tokens_;
  Program& program_;
  Syntax syntax_;
  size_t scope_ = 0;
  size_t dynamic_alignment_ = 1;
  SourceLine source_;
  std::map<std::tuple<uint64_t, uint64_t, uint64_t>, SourceLine> outermost_;  ///< For each file, line and column.
};

}  // namespace

Syntax parse(std::string_view ptx, Program& program) { return Parser(ptx, program).run(); }

}  // namespace tw::emulator

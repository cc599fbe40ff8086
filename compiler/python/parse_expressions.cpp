#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "compiler/python/parser.h"

namespace tw::python {
namespace {

struct Infix {
  Operator op;
  int precedence;
};

constexpr auto kInfixes = std::to_array<Infix>({{Operator::BitOr, 0},
                                                {Operator::BitXor, 1},
                                                {Operator::BitAnd, 2},
                                                {Operator::Shl, 3},
                                                {Operator::Shr, 3},
                                                {Operator::Add, 4},
                                                {Operator::Sub, 4},
                                                {Operator::Mul, 5},
                                                {Operator::Div, 5},
                                                {Operator::FloorDiv, 5},
                                                {Operator::Mod, 5},
                                                {Operator::MatMul, 5}});

bool is_dict_item(const Node* node) {
  return node->kind == Node::Kind::Pair || node->kind == Node::Kind::DoubleStarred;
}

}  // namespace

bool Parser::at_expression() const {
  if (at(Token::Kind::Name) || at(Token::Kind::Number) || at(Token::Kind::StringStart)) return true;
  constexpr auto kOpeners = std::to_array<std::string_view>(
      {"(", "[", "{", "-", "+", "~", "*", "...", "not", "lambda", "await", "None", "True", "False"});
  return std::ranges::any_of(kOpeners, [&](std::string_view text) { return at(text); });
}

const Node* Parser::list_of(Rule item) {
  const Token& start = peek();
  const Node* first = (this->*item)();
  if (!at(",")) return first;
  Nodes items{first};
  while (accept(",") && (at_expression() || (item == &Parser::slice && at(":")))) items.push_back((this->*item)());
  return make(Kind::Tuple, start, std::move(items));
}

const Node* Parser::expressions() {
  const Token& start = peek();
  if (!accept("yield")) return list_of(&Parser::starred_expression);
  if (accept("from") || at_expression()) list_of(&Parser::starred_expression);
  return make(Kind::Unsupported, start, {}, "'yield'");
}

const Node* Parser::starred_expression() {
  const Token& start = peek();
  return accept("*") ? make(Kind::Starred, start, {expression()}) : expression();
}

const Node* Parser::named_expression() {
  const Token& start = peek();
  if (!at(Token::Kind::Name) || !at(":=", 1)) return starred_expression();
  const Node* target = name();
  next();
  return make(Kind::Walrus, start, {target, expression()});
}

const Node* Parser::expression() {
  const Nested nested(*this);
  const Token& start = peek();
  if (accept("lambda")) return make(Kind::Lambda, start, {parameters(":"), expression()}, "<lambda>");
  const Node* value = disjunction();
  if (!accept("if")) return value;
  const Node* condition = disjunction();
  expect("else");
  return make(Kind::Conditional, start, {condition, value, expression()});
}

const Node* Parser::disjunction() {
  const Token& start = peek();
  const Node* left = conjunction();
  while (accept("or")) left = make(Kind::Or, start, {left, conjunction()});
  return left;
}

const Node* Parser::conjunction() {
  const Token& start = peek();
  const Node* left = inversion();
  while (accept("and")) left = make(Kind::And, start, {left, inversion()});
  return left;
}

const Node* Parser::inversion() {
  const Token& start = peek();
  if (!accept("not")) return comparison();
  const Nested nested(*this);
  return make(Kind::Unary, start, Operator::Not, {inversion()});
}

std::optional<Operator> Parser::comparison_operator() {
  using enum Operator;
  for (const Operator op : {Eq, Ne, Lt, Le, Gt, Ge, In}) {
    if (accept(spelling(op))) return op;
  }
  if (accept("is")) return accept("not") ? IsNot : Is;
  if (!accept("not")) return std::nullopt;
  expect("in");
  return NotIn;
}

const Node* Parser::comparison() {
  const Token& start = peek();
  Nodes parts{arithmetic()};
  while (const auto op = comparison_operator()) parts.push_back(make(Kind::Comparison, start, *op, {arithmetic()}));
  return parts.size() == 1 ? parts[0] : make(Kind::Compare, start, std::move(parts));
}

const Node* Parser::arithmetic(int least_precedence) {
  const Token& start = peek();
  const Node* left = factor();
  while (at(Token::Kind::Operator)) {
    const auto* infix = std::ranges::find_if(kInfixes, [&](const Infix& known) { return at(spelling(known.op)); });
    if (infix == kInfixes.end() || infix->precedence < least_precedence) break;
    next();
    left = make(Kind::Binary, start, infix->op, {left, arithmetic(infix->precedence + 1)});
  }
  return left;
}

const Node* Parser::factor() {
  const Token& start = peek();
  for (const Operator op : {Operator::Neg, Operator::Pos, Operator::Invert}) {
    if (!accept(spelling(op))) continue;
    const Nested nested(*this);
    return make(Kind::Unary, start, op, {factor()});
  }
  const Node* base = accept("await") ? make(Kind::Unsupported, start, {primary()}, "'await'") : primary();
  if (!accept("**")) return base;
  const Nested nested(*this);
  return make(Kind::Binary, start, Operator::Pow, {base, factor()});
}

const Node* Parser::primary() {
  const Token& start = peek();
  const Node* node = atom();
  while (true) {
    if (accept(".")) {
      std::string attribute = identifier();
      node = make(Kind::Attribute, start, {node}, std::move(attribute));
    } else if (accept("(")) {
      Nodes parts{node};
      arguments(parts);
      node = make(Kind::Call, start, std::move(parts));
    } else if (accept("[")) {
      const Node* index = list_of(&Parser::slice);
      if (index->kind == Kind::Starred) index = make(Kind::Tuple, start, {index});
      expect("]");
      node = make(Kind::Subscript, start, {node, index});
    } else {
      return node;
    }
  }
}

const Node* Parser::name() {
  const Token& start = peek();
  std::string text = identifier();
  return make(Kind::Name, start, {}, std::move(text));
}

const Node* Parser::atom() {
  const Token& start = peek();
  if (at(Token::Kind::Name)) return name();
  if (at(Token::Kind::Number)) return number();
  if (at(Token::Kind::StringStart)) return strings();
  if (at("(")) return parenthesized();
  if (at("[")) return display(Kind::List, "]", &Parser::named_expression);
  if (at("{")) return display(Kind::Dict, "}", &Parser::dict_or_set_item);
  if (accept("None")) return make(Kind::None, start);
  if (accept("...")) return make(Kind::Unsupported, start, {}, "'...'");
  if (!accept("True") && !accept("False")) expected("an expression");
  Node* node = make(Kind::Bool, start);
  node->integer = start.text == "True" ? 1 : 0;
  return node;
}

const Node* Parser::parenthesized() {
  if (!at("yield", 1)) return display(Kind::Tuple, ")", &Parser::named_expression);
  next();
  const Node* value = expressions();
  expect(")");
  return value;
}

const Node* Parser::display(Kind kind, std::string_view closer, Rule item) {
  const Token& start = next();
  Nodes items;
  while (!accept(closer)) {
    const Node* node = items.emplace_back((this->*item)());
    if (is_dict_item(node) != is_dict_item(items[0])) fail(node->line, node->column, "cannot mix dict and set items");
    if (kind == Kind::Dict && !is_dict_item(node)) kind = Kind::Set;
    if (items.size() == 1 && at_comprehension()) {
      node = comprehension(start, kind == Kind::Tuple ? Kind::List : kind, node);
      expect(closer);
      return node;
    }
    if (items.size() == 1 && kind == Kind::Tuple && accept(closer)) return node;
    if (!accept(",") && !at(closer)) expected(fmt::format("',' or '{}'", closer));
  }
  return make(kind, start, std::move(items));
}

const Node* Parser::dict_or_set_item() {
  const Token& start = peek();
  if (accept("**")) return make(Kind::DoubleStarred, start, {expression()});
  const Node* key = named_expression();
  return accept(":") ? make(Kind::Pair, start, {key, expression()}) : key;
}

const Node* Parser::comprehension(const Token& start, Kind kind, const Node* element) {
  Nodes parts{make(kind, start, {element})};
  while (at_comprehension()) {
    const Token& clause = peek();
    accept("async");
    next();
    const Node* target = checked_target(list_of(&Parser::starred_target));
    expect("in");
    const Nested nested(*this);
    parts.push_back(make(Kind::ForClause, clause, {target, disjunction()}));
    while (accept("if")) parts.push_back(disjunction());
  }
  return make(Kind::Comprehension, start, std::move(parts));
}

const Node* Parser::slice() {
  const Token& start = peek();
  const Node* first = at(":") ? nullptr : named_expression();
  if (!accept(":")) return first;
  const Node* stop = at_expression() ? expression() : nullptr;
  const Node* step = accept(":") && at_expression() ? expression() : nullptr;
  return make(Kind::Slice, start, {first, stop, step});
}

void Parser::arguments(Nodes& nodes) {
  bool after_keyword = false;
  while (!accept(")")) {
    const Token& start = peek();
    if (accept("**")) {
      nodes.push_back(make(Kind::DoubleStarred, start, {expression()}));
      after_keyword = true;
    } else if (at(Token::Kind::Name) && at("=", 1)) {
      at_ += 2;
      nodes.push_back(make(Kind::Keyword, start, {expression()}, std::string(start.text)));
      after_keyword = true;
    } else {
      const Node* value = named_expression();
      if (after_keyword && value->kind != Kind::Starred) {
        fail(start.line, start.column, "a positional argument follows a keyword argument");
      }
      nodes.push_back(at_comprehension() ? comprehension(start, Kind::List, value) : value);
    }
    if (!accept(",") && !at(")")) expected("',' or ')'");
  }
}

const Node* Parser::parameters(std::string_view closer) {
  using enum Node::Passing;
  const Token& first = peek();
  std::vector<Node*> nodes;
  std::unordered_set<std::string_view> names;
  Node::Passing passing = Either;
  while (!accept(closer)) {
    const Token& start = peek();
    if (accept("/")) {
      for (Node* node : nodes) node->passing = PositionalOnly;
    } else if (at("*") && at(",", 1)) {
      next();
      passing = KeywordOnly;
    } else {
      const Node::Passing own = accept("*") ? Rest : accept("**") ? RestKeywords : passing;
      if (own == Rest) passing = KeywordOnly;
      std::string text = identifier();
      const Node* annotation = closer == ")" && accept(":") ? starred_expression() : nullptr;
      const Node* fallback = own != Rest && own != RestKeywords && accept("=") ? expression() : nullptr;
      if (own == Either && !fallback && !nodes.empty() && nodes.back()->children[1]) {
        fail(start.line, start.column, "a parameter without a default follows one with a default");
      }
      Node* node = nodes.emplace_back(make(Kind::Parameter, start, {annotation, fallback}, std::move(text)));
      node->passing = own;
      if (!names.insert(node->text).second) {
        fail(start.line, start.column, fmt::format("the parameter '{}' is repeated", node->text));
      }
    }
    if (!accept(",") && !at(closer)) expected(fmt::format("',' or '{}'", closer));
  }
  return make(Kind::Group, first, {nodes.begin(), nodes.end()});
}

const Node* Parser::starred_target() {
  const Nested nested(*this);
  const Token& start = peek();
  return accept("*") ? make(Kind::Starred, start, {primary()}) : primary();
}

const Node* Parser::checked_target(const Node* node) const {
  if (node->kind == Kind::Tuple || node->kind == Kind::List) {
    if (std::ranges::count(node->children, Kind::Starred, &Node::kind) > 1) {
      fail(node->line, node->column, "only one target may be starred");
    }
    for (const Node* item : node->children) checked_target(item->kind == Kind::Starred ? item->children[0] : item);
  } else if (node->kind != Kind::Name && node->kind != Kind::Attribute && node->kind != Kind::Subscript) {
    fail(node->line, node->column, "cannot assign to this expression");
  }
  return node;
}

}  // namespace tw::python

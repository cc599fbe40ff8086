#include <fmt/core.h>

#include <utility>

#include "compiler/python/parser.h"

namespace tw::python {

void Parser::statement(Nodes& nodes) {
  if (at(Token::Kind::Indent)) fail(peek().line, peek().column, "unexpected indentation");
  if (const Node* node = compound_statement()) {
    nodes.push_back(node);
  } else {
    simple_statements(nodes);
  }
}

void Parser::simple_statements(Nodes& nodes) {
  do {
    nodes.push_back(simple_statement());
  } while (accept(";") && !at(Token::Kind::Newline));
  if (!accept(Token::Kind::Newline)) expected("the end of the line");
}

const Node* Parser::simple_statement() {
  const Token& start = peek();
  if (accept("pass")) return make(Kind::Pass, start);
  if (accept("break") || accept("continue")) {
    if (!in_loop_) fail(start.line, start.column, fmt::format("'{}' is outside a loop", start.text));
    return make(start.text == "break" ? Kind::Break : Kind::Continue, start);
  }
  if (accept("return")) {
    if (!in_function_) fail(start.line, start.column, "'return' is outside a function");
    return make(Kind::Return, start, {at_expression() ? expressions() : nullptr});
  }
  if (accept("raise")) {
    const Node* value = at_expression() ? expression() : nullptr;
    if (value && accept("from")) expression();
    return make(Kind::Raise, start, {value});
  }
  if (accept("assert")) return make(Kind::Assert, start, {expression(), accept(",") ? expression() : nullptr});
  if (accept("del")) return make(Kind::Delete, start, {checked_target(list_of(&Parser::starred_target))});
  if (accept("global") || accept("nonlocal")) {
    Nodes names{name()};
    while (accept(",")) names.push_back(name());
    return make(Kind::Nonlocal, start, std::move(names), std::string(start.text));
  }
  if (at("import") || at("from")) return import_statement();
  if (at("type") && at(Token::Kind::Name, 1)) {
    at_ += 2;
    type_parameters();
    expect("=");
    expression();
    return make(Kind::Pass, start);
  }
  return assignment();
}

const Node* Parser::assignment() {
  const Token& start = peek();
  const Node* first = expressions();
  const auto single_target = [&] {
    if (first->kind == Kind::Tuple || first->kind == Kind::List) expected("'='");
    next();
    return checked_target(first);
  };
  if (at(":"))
    return make(Kind::Annotated, start, {single_target(), expression(), accept("=") ? expressions() : nullptr});
  if (const std::string_view text = peek().text; text.size() > 1 && text.ends_with('=')) {
    for (int code = 0; code <= static_cast<int>(Operator::BitXor); ++code) {
      const auto op = static_cast<Operator>(code);
      if (spelling(op) == text.substr(0, text.size() - 1)) {
        return make(Kind::AugAssign, start, op, {single_target(), expressions()});
      }
    }
  }
  Nodes parts{first};
  while (accept("=")) {
    checked_target(parts.back());
    parts.push_back(expressions());
  }
  if (parts.size() > 1) return make(Kind::Assign, start, std::move(parts));
  return first->source == "..." ? make(Kind::Pass, start) : make(Kind::Evaluate, start, {first});
}

std::string Parser::dotted_name() {
  std::string text = identifier();
  while (accept(".")) text += "." + identifier();
  return text;
}

const Node* Parser::import_statement() {
  const Token& start = next();
  const bool from = start.text == "from";
  std::string origin;
  if (from) {
    while (at(".") || at("...")) origin += next().text;
    if (origin.empty() || !at("import")) origin += dotted_name();
    expect("import");
    if (accept("*")) return make(Kind::ImportFrom, start, {make(Kind::Alias, start, {nullptr}, "*")}, origin);
  }
  const bool enclosed = from && accept("(");
  Nodes aliases;
  do {
    const Token& first = peek();
    std::string text = from ? identifier() : dotted_name();
    aliases.push_back(make(Kind::Alias, first, {accept("as") ? name() : nullptr}, std::move(text)));
  } while (accept(",") && !(enclosed && at(")")));
  if (enclosed) expect(")");
  return make(from ? Kind::ImportFrom : Kind::Import, start, std::move(aliases), origin);
}

const Node* Parser::compound_statement() {
  const Token& start = peek();
  if (at("@") || at("def") || at("class") || (at("async") && at("def", 1))) return definition();
  if (accept("async")) {
    if (!at("for") && !at("with")) expected("'def', 'for' or 'with'");
    return make(Kind::Unsupported, start, {compound_statement()}, "'async'");
  }
  if (at("if")) return if_statement();
  if (at("with")) return with_statement();
  if (at("try")) return try_statement();
  if (at_match()) return match_statement();

  Nodes parts;
  if (accept("while")) {
    parts = {named_expression()};
  } else if (accept("for")) {
    parts = {checked_target(list_of(&Parser::starred_target))};
    expect("in");
    parts.push_back(expressions());
  } else {
    return nullptr;
  }
  const bool was_in_loop = std::exchange(in_loop_, true);
  parts.push_back(block());
  in_loop_ = was_in_loop;
  parts.push_back(else_block());
  return make(start.text == "for" ? Kind::For : Kind::While, start, std::move(parts));
}

const Node* Parser::block() {
  const Nested nested(*this);
  const Token& start = peek();
  expect(":");
  Nodes statements;
  if (accept(Token::Kind::Newline)) {
    if (!accept(Token::Kind::Indent)) expected("an indented block");
    while (!accept(Token::Kind::Dedent)) statement(statements);
  } else {
    simple_statements(statements);
  }
  return make(Kind::Block, start, std::move(statements));
}

const Node* Parser::if_statement() {
  const Token& start = next();
  Nodes parts;
  do {
    parts.push_back(named_expression());
    parts.push_back(block());
  } while (accept("elif"));
  parts.push_back(else_block());
  return make(Kind::If, start, std::move(parts));
}

const Node* Parser::with_statement() {
  const Token& start = next();
  // Parentheses enclose the items if they hold an `as`. Otherwise they read as an expression.
  bool enclosed = false;
  for (size_t ahead = 1, open = at("(") ? 1 : 0; open > 0 && !enclosed; ++ahead) {
    if (at("(", ahead)) ++open;
    if (at(")", ahead)) --open;
    enclosed = at("as", ahead);
  }
  if (enclosed) next();
  Nodes items;
  do {
    const Token& first = peek();
    items.push_back(make(Kind::WithItem, first, {expression(), accept("as") ? checked_target(primary()) : nullptr}));
  } while (accept(",") && !(enclosed && at(")")));
  if (enclosed) expect(")");
  return make(Kind::With, start, {make(Kind::Group, start, std::move(items)), block()});
}

const Node* Parser::try_statement() {
  const Token& start = next();
  const Node* body = block();
  if (!at("except") && !at("finally")) expected("'except' or 'finally'");
  while (accept("except")) {
    accept("*");
    if (!at(":")) expression();
    if (accept("as")) identifier();
    block();
  }
  return make(Kind::Try, start, {body, else_block(), accept("finally") ? block() : nullptr});
}

const Node* Parser::definition() {
  const Token& start = peek();
  Nodes decorators;
  while (accept("@")) {
    decorators.push_back(named_expression());
    if (!accept(Token::Kind::Newline)) expected("the end of the line");
  }
  const Token& keyword = peek();
  const bool is_class = accept("class");
  if (!is_class) {
    accept("async");
    expect("def");
  }
  std::string text = identifier();
  type_parameters();
  Nodes parts;
  if (is_class) {
    Nodes bases;
    if (accept("(")) arguments(bases);
    parts.push_back(make(Kind::Group, keyword, std::move(bases)));
  } else {
    expect("(");
    parts.push_back(parameters(")"));
    if (accept("->")) expression();
  }
  const bool was_in_loop = std::exchange(in_loop_, false);
  const bool was_in_function = std::exchange(in_function_, !is_class);
  const Node* body = block();
  in_loop_ = was_in_loop;
  in_function_ = was_in_function;

  if (keyword.text == "async") body = make(Kind::Unsupported, keyword, {}, "'async'");
  parts.insert(parts.end(), {body, make(Kind::Group, start, std::move(decorators))});
  Node* node = make(is_class ? Kind::Class : Kind::Def, start, std::move(parts), std::move(text));
  if (is_class) return node;
  node->line = keyword.line;
  node->column = keyword.column;
  return node;
}

void Parser::type_parameters() {
  if (!accept("[")) return;
  do {
    if (!accept("*")) accept("**");
    identifier();
    if (accept(":")) expression();
    if (accept("=")) starred_expression();
  } while (accept(",") && !at("]"));
  expect("]");
}

/// `match` is a keyword only on a line that ends with a colon.
bool Parser::at_match() const {
  if (!at("match")) return false;
  size_t ahead = 1;
  while (!at(Token::Kind::Newline, ahead)) ++ahead;
  return ahead > 2 && at(":", ahead - 1);
}

const Node* Parser::match_statement() {
  const Token& start = next();
  Nodes parts{list_of(&Parser::named_expression)};
  expect(":");
  if (!accept(Token::Kind::Newline) || !accept(Token::Kind::Indent)) expected("an indented block");
  while (!accept(Token::Kind::Dedent)) {
    expect("case");
    do {
      pattern();
    } while (accept(",") && !at(":") && !at("if"));
    if (accept("if")) named_expression();
    parts.push_back(block());
  }
  return make(Kind::Unsupported, start, std::move(parts), "'match'");
}

void Parser::patterns(std::string_view closer) {
  while (!accept(closer)) {
    if (closer == ")" && at(Token::Kind::Name) && at("=", 1)) at_ += 2;
    pattern();
    if (closer == "}" && accept(":")) pattern();
    if (!accept(",") && !at(closer)) expected(fmt::format("',' or '{}'", closer));
  }
}

void Parser::pattern() {
  const Nested nested(*this);
  do {
    if (accept("*") || accept("**")) {
      identifier();
    } else if (at("(") || at("[") || at("{")) {
      const std::string_view opener = next().text;
      patterns(opener == "(" ? ")" : opener == "[" ? "]" : "}");
    } else if (at(Token::Kind::Name)) {
      dotted_name();
      if (accept("(")) patterns(")");
    } else {
      accept("-");
      atom();
      if (accept("+") || accept("-")) atom();
    }
  } while (accept("|"));
  if (accept("as")) identifier();
}

}  // namespace tw::python

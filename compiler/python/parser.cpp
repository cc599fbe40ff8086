#include "compiler/python/parser.h"

#include <fmt/core.h>

#include "compiler/python/encoding.h"
#include "compiler/python/limits.h"
#include "compiler/source/error.h"

namespace tw::python {
namespace {

std::string describe(const Token& token) {
  switch (token.kind) {
    case Token::Kind::Newline: return "the end of the line";
    case Token::Kind::Indent: return "an indented line";
    case Token::Kind::Dedent: return "the end of the block";
    case Token::Kind::End: return "the end of the text";
    case Token::Kind::StringStart:
    case Token::Kind::StringText: return "a string";
    default: return fmt::format("'{}'", token.text);
  }
}

std::unique_ptr<const SyntaxTree> parse(std::shared_ptr<const SourceFile> file, const Node* (Parser::*rule)()) {
  auto tree = std::make_unique<SyntaxTree>();
  tree->file = std::move(file);
  tree->root = (Parser(*tree).*rule)();
  return tree;
}

}  // namespace

std::unique_ptr<const SyntaxTree> parse_module(std::shared_ptr<const SourceFile> file) {
  return parse(decoded(std::move(file)), &Parser::module);
}

std::unique_ptr<const SyntaxTree> parse_expression(std::shared_ptr<const SourceFile> file) {
  return parse(std::move(file), &Parser::lone_expression);
}

const Node* Parser::module() {
  Nodes statements;
  while (!at(Token::Kind::End)) statement(statements);
  return make(Kind::Block, tokens_[0], std::move(statements));
}

const Node* Parser::lone_expression() {
  accept(Token::Kind::Indent);
  const Node* value = list_of(&Parser::expression);
  accept(Token::Kind::Newline);
  accept(Token::Kind::Dedent);
  if (!at(Token::Kind::End)) expected("the end of the expression");
  return value;
}

Parser::Nested::Nested(Parser& parser) : parser_(parser) {
  if (parser.depth_ >= kMaxNesting) {
    parser.fail(parser.peek().line, parser.peek().column,
                fmt::format("the code is nested past the limit of {} levels", kMaxNesting));
  }
  ++parser.depth_;
}

bool Parser::at(std::string_view text, size_t ahead) const {
  const Token& token = peek(ahead);
  return token.text == text && token.kind != Token::Kind::StringText;
}

bool Parser::accept(std::string_view text) {
  const bool found = at(text);
  if (found) ++at_;
  return found;
}

bool Parser::accept(Token::Kind kind) {
  const bool found = at(kind);
  if (found) ++at_;
  return found;
}

void Parser::expect(std::string_view text) {
  if (!accept(text)) expected(fmt::format("'{}'", text));
}

std::string Parser::identifier() {
  if (!at(Token::Kind::Name)) expected("a name");
  return std::string(next().text);
}

void Parser::fail(int line, int column, std::string cause) const {
  throw Error(make_span(tree_.file, line, column), std::move(cause));
}

void Parser::expected(std::string_view what) const {
  fail(peek().line, peek().column, fmt::format("invalid syntax: expected {}, not {}", what, describe(peek())));
}

Node* Parser::make(Kind kind, const Token& start, Nodes children, std::string text) {
  Node& node = tree_.nodes.emplace_back();
  node.kind = kind;
  node.line = start.line;
  node.column = start.column;
  node.text = std::move(text);
  node.children = std::move(children);
  for (const Node* child : node.children) {
    if (child) node.height = std::max(node.height, child->height + 1);
  }
  if (node.height > kMaxTreeHeight) {
    fail(start.line, start.column, fmt::format("the expression is nested past the limit of {} levels", kMaxTreeHeight));
  }
  const Token* end = tokens_.data() + at_;
  while (end > &start && end[-1].text.empty()) --end;
  if (end > &start) node.source = {start.text.begin(), end[-1].text.end()};
  return &node;
}

Node* Parser::make(Kind kind, const Token& start, Operator op, Nodes children) {
  Node* node = make(kind, start, std::move(children));
  node->op = op;
  return node;
}

}  // namespace tw::python

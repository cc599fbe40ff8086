#pragma once

#include <optional>

#include "compiler/python/lexer.h"
#include "compiler/python/syntax.h"

namespace tw::python {

/// Recursive descent with no backtracking. Its users call `parse_module` and `parse_expression`.
class Parser {
 public:
  explicit Parser(SyntaxTree& tree) : tree_(tree), tokens_(tokenize(tree.file)) {}

  const Node* module();
  const Node* lone_expression();

 private:
  using Kind = Node::Kind;
  using Nodes = std::vector<const Node*>;
  using Rule = const Node* (Parser::*)();

  /// Counts one level of nesting while it lives.
  class Nested {
   public:
    explicit Nested(Parser& parser);
    ~Nested() { --parser_.depth_; }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;

   private:
    Parser& parser_;
  };

  // parser.cpp
  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  const Token& next() { return tokens_[at_++]; }
  bool at(std::string_view text, size_t ahead = 0) const;
  bool at(Token::Kind kind, size_t ahead = 0) const { return peek(ahead).kind == kind; }
  bool accept(std::string_view text);
  bool accept(Token::Kind kind);
  void expect(std::string_view text);
  std::string identifier();
  [[noreturn]] void fail(int line, int column, std::string cause) const;
  [[noreturn]] void expected(std::string_view what) const;
  /// A node that runs from `start` to the last token read.
  Node* make(Kind kind, const Token& start, Nodes children = {}, std::string text = {});
  Node* make(Kind kind, const Token& start, Operator op, Nodes children);

  // parse_literals.cpp
  const Node* number();
  const Node* strings();
  void string_parts(bool raw, Nodes& parts);
  void field(bool raw, Nodes& parts);
  std::string unescape(const Token& token, bool raw) const;

  // parse_expressions.cpp
  bool at_expression() const;
  bool at_comprehension() const { return at("for") || (at("async") && at("for", 1)); }
  /// One `item`, or a Tuple of them if there is a comma.
  const Node* list_of(Rule item);
  const Node* expressions();
  const Node* starred_expression();
  const Node* named_expression();
  const Node* expression();
  const Node* disjunction();
  const Node* conjunction();
  const Node* inversion();
  std::optional<Operator> comparison_operator();
  const Node* comparison();
  const Node* arithmetic(int least_precedence = 0);
  const Node* factor();
  const Node* primary();
  const Node* atom();
  const Node* name();
  const Node* parenthesized();
  const Node* display(Kind kind, std::string_view closer, Rule item);
  const Node* dict_or_set_item();
  const Node* comprehension(const Token& start, Kind kind, const Node* element);
  const Node* slice();
  void arguments(Nodes& nodes);
  const Node* parameters(std::string_view closer);
  const Node* starred_target();
  const Node* checked_target(const Node* node) const;

  // parse_statements.cpp
  void statement(Nodes& nodes);
  void simple_statements(Nodes& nodes);
  const Node* simple_statement();
  const Node* assignment();
  const Node* import_statement();
  std::string dotted_name();
  const Node* compound_statement();
  const Node* block();
  const Node* else_block() { return accept("else") ? block() : nullptr; }
  const Node* if_statement();
  const Node* with_statement();
  const Node* try_statement();
  const Node* definition();
  void type_parameters();
  bool at_match() const;
  const Node* match_statement();
  void patterns(std::string_view closer);
  void pattern();

  SyntaxTree& tree_;
  std::vector<Token> tokens_;
  size_t at_ = 0;
  int depth_ = 0;
  bool in_loop_ = false;
  bool in_function_ = false;
};

}  // namespace tw::python

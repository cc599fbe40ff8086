#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/source/span.h"

namespace tw::python {

enum class Operator : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  FloorDiv,
  Mod,
  Pow,
  MatMul,
  Shl,
  Shr,
  BitAnd,
  BitOr,
  BitXor,
  Eq,
  Ne,
  Lt,
  Le,
  Gt,
  Ge,
  Is,
  IsNot,
  In,
  NotIn,
  Neg,
  Pos,
  Invert,
  Not,
};

std::string_view spelling(Operator op);

/// A node of the syntax tree. Each kind lists its children; those in brackets may be null.
struct Node {
  enum class Kind : uint8_t {
    Unsupported,  ///< Valid Python that is never evaluated. `text` says what it is.

    Name,  ///< `text`
    None,
    Bool,     ///< `integer`
    Int,      ///< `integer`
    Float,    ///< `real`
    String,   ///< `text`
    FString,  ///< Strings and Fields
    Field,    ///< value, [format FString]; `text` is the conversion
    Tuple,
    List,
    Set,
    Dict,           ///< Pairs and DoubleStarreds
    Pair,           ///< key, value
    Starred,        ///< value
    DoubleStarred,  ///< value
    Keyword,        ///< value; `text`
    Call,           ///< callee, arguments...
    Attribute,      ///< object; `text`
    Subscript,      ///< object, index
    Slice,          ///< [start], [stop], [step]
    Unary,          ///< operand; `op`
    Binary,         ///< left, right; `op`
    And,            ///< left, right
    Or,             ///< left, right
    Compare,        ///< first operand, Comparisons...
    Comparison,     ///< right operand; `op`
    Conditional,    ///< condition, then, otherwise
    Walrus,         ///< Name, value
    Lambda,         ///< Group of parameters, value
    Comprehension,  ///< List, Set or Dict of one element, then ForClauses and conditions; a generator makes a List
    ForClause,      ///< target, iterable
    Group,
    Parameter,  ///< [annotation], [default]; `text`, `passing`
    Alias,      ///< [the Name after `as`]; `text` is the dotted name, or "*"
    WithItem,   ///< manager, [target]

    Block,
    Evaluate,    ///< value
    Assign,      ///< targets..., value
    AugAssign,   ///< target, value; `op`
    Annotated,   ///< target, annotation, [value]
    If,          ///< (condition, Block)..., [else Block]
    While,       ///< condition, Block, [else Block]
    For,         ///< target, iterable, Block, [else Block]
    With,        ///< Group of WithItems, Block
    Try,         ///< Block, [else Block], [finally Block]; the handlers are dropped
    Def,         ///< Group of parameters, Block, Group of decorators; `text`
    Class,       ///< Group of bases, Block, Group of decorators; `text`
    Return,      ///< [value]
    Raise,       ///< [value]
    Assert,      ///< condition, [message]
    Delete,      ///< target
    Import,      ///< Aliases
    ImportFrom,  ///< Aliases; `text` is the module, with its leading dots
    Nonlocal,    ///< Names; `text` is "nonlocal" or "global"
    Pass,
    Break,
    Continue,
  };

  enum class Passing : uint8_t { PositionalOnly, Either, KeywordOnly, Rest, RestKeywords };

  Kind kind = Kind::Unsupported;
  Operator op = Operator::Add;
  Passing passing = Passing::Either;
  int height = 1;
  int line = 0;
  int column = 0;
  std::string_view source;  ///< Its text in the file.
  std::string text;
  int64_t integer = 0;
  double real = 0;
  std::vector<const Node*> children;

  const Node& operator[](size_t index) const { return *children[index]; }
  std::span<const Node* const> from(size_t first) const { return std::span(children).subspan(first); }
};

/// Calls `enter` on each node, outer ones first. It passes over the children of a class, and where `enter` is false.
void walk(const Node& node, const std::function<bool(const Node&)>& enter);

/// A parsed file. It owns its nodes, and never changes.
struct SyntaxTree {
  std::shared_ptr<const SourceFile> file;
  std::deque<Node> nodes;
  const Node* root = nullptr;
};

/// Parses Python 3.12 into a Block. Throws Error.
std::unique_ptr<const SyntaxTree> parse_module(std::shared_ptr<const SourceFile> file);

/// Parses a file that holds one expression. Throws Error.
std::unique_ptr<const SyntaxTree> parse_expression(std::shared_ptr<const SourceFile> file);

}  // namespace tw::python

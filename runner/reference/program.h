#pragma once

#include <vector>

#include "compiler/ir/probes.h"

// A kernel as the interpreter holds it: the same tree, with every variable and buffer resolved to a numbered slot.
namespace tw::reference {

/// What a value is made from, which decides whether two right candidates may differ in it.
enum class Origin : uint8_t {
  Indices,   ///< Constants and indices alone.
  Inputs,    ///< Elements of tensors that the kernel never writes, with no float arithmetic on them yet.
  Computed,  ///< Anything else.
};

/// Which call of compiler/ir/calls.h a term is. An atomic's operands are its place, as a load, and the new value.
enum class Special : uint8_t { None, Reinterpret, PopCount, LeadingZeros, Atomic };

struct Term {
  ir::Op op = ir::Op::Int;
  ir::Type type;
  Origin origin = Origin::Indices;
  Special special = Special::None;
  bool is_step_function = false;  ///< A call of floor or its like.
  int slot = 0;                   ///< Of a variable, or of a load's buffer.
  int64_t integer = 0;
  double real = 0;
  double (*function)(double, double) = nullptr;
  std::vector<Term> args;
  Span span;
};

struct Box {
  int buffer = 0;
  std::vector<Term> starts;
  std::vector<int64_t> extents;
};

/// How a reduction or a scan combines elements.
struct Combination {
  ir::Op op = ir::Op::Add;
  int axis = 0;
  bool of_magnitudes = false;
  bool keeps = false;  ///< What the destination holds is combined too.
  bool reverse = false;
};

struct Step;
using Steps = std::vector<Step>;

struct Step {
  enum class Kind : uint8_t {
    Let,       ///< Variable `slot` becomes `value`.
    Allocate,  ///< Buffer `slot`.
    Store,     ///< `value` goes to the element that the load `place` names.
    If,        ///< `value`, `body`, `otherwise`.
    For,       ///< Variable `slot` runs up to `value`; pipelined loops too.
    While,     ///< `value`, `body`.
    Break,
    Continue,
    Parallel,  ///< `vars` run up to `extents`.
    Copy,      ///< From the first of `boxes` to the second.
    Fill,      ///< The one box, with `value`.
    Gemm,      ///< The boxes are a, b and c; `value` says whether to clear c.
    Trap,      ///< Number `slot` of the program's.
    Print,     ///< Line `slot` of the program's.
    Reduce,    ///< From the first of `boxes` to the second, as `combination` says.
    Scan,      ///< The one box, likewise.
  };

  Kind kind = Kind::Let;
  int slot = 0;
  Term value;
  Term place;
  Steps body;
  Steps otherwise;
  std::vector<int> vars;
  std::vector<int64_t> extents;
  std::vector<Box> boxes;
  bool transpose_a = false;
  bool transpose_b = false;
  Combination combination;
  int64_t work = 0;  ///< Of evaluating its own terms once.
  Span span;
};

struct Grid {
  std::vector<int> block_vars;
  std::vector<int64_t> extents;
  int thread_var = 0;
  int64_t threads = 1;  ///< 1 if the body never asks for its thread index, as all its threads then do the same.
  Steps body;
  Span span;
};

struct BufferSlot {
  ir::Buffer buffer;
  std::vector<int64_t> shape;
  Origin origin = Origin::Computed;
};

/// What a Print prints.
struct Line {
  std::vector<std::string> texts;
  std::vector<Term> values;
  bool is_once_a_block = false;
};

struct Program {
  std::vector<BufferSlot> buffers;  ///< The params come first.
  int variable_count = 0;
  std::vector<Grid> launches;
  std::vector<ir::Trap> traps;
  std::vector<Line> lines;
};

/// Throws Error for a size that is not static, and std::logic_error for what the front end never makes.
Program resolve(const ir::Function& function);

}  // namespace tw::reference

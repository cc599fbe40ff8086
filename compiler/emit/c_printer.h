#pragma once

#include "compiler/emit/program.h"
#include "compiler/ir/names.h"
#include "compiler/ir/probes.h"

namespace tw::emit {

/// Writes lowered core IR in the syntax that C++ and CUDA share. A target's printer fills in the rest.
/// Every name that the prelude defines starts with `tw_`, and no name from a kernel does.
class CPrinter {
 public:
  virtual ~CPrinter() = default;

  /// `module` has flat buffers, planned memory and one-dimensional grids. With `line_directives`, a `#line` before each
  /// line gives the span of its statement, and the text is otherwise the same.
  Program print(const ir::Module& module, bool line_directives = false);

 protected:
  /// The entry's signature and first lines, which declare the tensors and the launch's variables.
  virtual void open_entry(const std::string& symbol, const ir::Function& function, const ir::Launch& launch) = 0;
  /// The definition of a function in the prelude; empty if it needs none.
  virtual std::string definition(const std::string& function) const = 0;
  virtual std::string vector_definition(ir::Type type) const = 0;
  /// The name of a function of math.h for a type.
  virtual std::string math_function(const std::string& name, ir::Type type) const = 0;
  /// A Broadcast, Pack, Extract, or a Cast of a vector between types that C++ has.
  virtual std::string vector_operation(const ir::Expr& expr) = 0;
  /// The pragma before an Unrolled loop.
  virtual std::string unroll_pragma(const ir::For& loop) const = 0;
  /// What records an assert's number and stops.
  virtual std::string trap_statement(size_t number) = 0;
  /// A path as the toolchain can put it in a line table.
  virtual std::string debugger_path(std::string path) const { return path; }
  /// What every function of the prelude starts with, and the name of the block's memory.
  virtual std::string_view function_qualifiers() const = 0;
  static constexpr std::string_view kMemory = "tw_memory";

  /// Puts a function, or a function template, in the prelude.
  void require(const std::string& function);

  virtual std::string text(const ir::Expr& expr);
  std::string list(const std::vector<ir::Expr>& exprs);
  std::string type_name(ir::Type type);
  static std::string size_name(const std::string& size);
  static std::string scalar_name(ir::Type type);
  /// "float32x16": part of the names of vector types and conversions.
  static std::string vector_name(ir::Type type) { return "tw_" + to_string(type); }
  std::string declare(const ir::Expr& var) { return declare(var.get(), var->name); }
  std::string declare(const ir::Buffer& buffer) { return declare(buffer.get(), buffer->name); }
  void line(const std::string& content);

  int depth = 0;

 private:
  std::string declare(const void* node, const std::string& wanted);
  std::string prelude() const;
  std::string constant(const ir::Expr& expr);
  std::string call(const std::string& function, const std::vector<ir::Expr>& args);
  std::string cast(const ir::Expr& expr);
  std::string operation(const ir::Expr& expr);
  std::string element(const ir::Buffer& buffer, const ir::Expr& offset, ir::Type type, bool is_read);
  void print(const ir::Stmt& stmt);
  void print_node(const ir::Stmt& stmt);
  void print_trap(const ir::Trap& trap);
  void print_print(const ir::Print& print);
  std::string line_directive();
  void print_allocation(const ir::Allocate& allocate);
  void print_loop(const ir::For& loop);
  void print_body(const ir::Stmt& body);

  ir::NameTable names_;
  std::string out_;
  std::vector<ir::Type> vector_types_;
  std::vector<std::string> functions_;
  int64_t memory_bytes_ = 0;
  std::vector<Assertion> assertions_;
  const Place* place_ = nullptr;  ///< Of the statement at hand; null unless lines get directives.
  std::shared_ptr<const SourceFile> directive_file_;
};

}  // namespace tw::emit

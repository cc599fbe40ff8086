#include "compiler/ir/printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/ir/operators.h"
#include "compiler/ir/probes.h"
#include "compiler/source/quote.h"

namespace tw::ir {

std::string Printer::list(const std::vector<Expr>& exprs) const {
  std::string result;
  for (const Expr& expr : exprs) result += (result.empty() ? "" : ", ") + text(expr);
  return result;
}

std::string Printer::text(const Expr& expr) const {
  const std::string type = to_string(expr->type);
  switch (expr->op) {
    case Op::Int:
      if (expr->type.is_bool()) return expr->int_value != 0 ? "true" : "false";
      return expr->type == kInt32 ? std::to_string(expr->int_value) : fmt::format("{}({})", type, expr->int_value);
    case Op::Float: return fmt::format("{}({})", type, expr->float_value);
    case Op::Var: return names.name_of(expr.get(), expr->name);
    case Op::Cast:
    case Op::Broadcast:
    case Op::Pack: return fmt::format("{}({})", type, list(expr->args));
    case Op::Min: return fmt::format("min({})", list(expr->args));
    case Op::Max: return fmt::format("max({})", list(expr->args));
    case Op::Select: return fmt::format("select({})", list(expr->args));
    case Op::Call: return fmt::format("{}({})", expr->name, list(expr->args));
    case Op::Extract: return fmt::format("lane({}, {})", list(expr->args), expr->int_value);
    case Op::Address: return fmt::format("&{}[{}]", name(expr->buffer), list(expr->args));
    case Op::Load:
      return fmt::format("{}[{}]{}", name(expr->buffer), list(expr->args),
                         expr->type == expr->buffer->type ? "" : fmt::format(".x{}", expr->type.lanes));
    default: break;
  }
  const auto operand = [&](size_t position) {
    const Expr& arg = expr->args[position];
    return needs_parentheses(expr->op, position, arg->op) ? "(" + text(arg) + ")" : text(arg);
  };
  const std::string_view symbol = operator_of(expr->op).symbol;
  if (expr->args.size() == 1) return fmt::format("{}{}", symbol, operand(0));
  return fmt::format("{} {} {}", operand(0), symbol, operand(1));
}

std::string Printer::text(const Stmt& stmt) {
  print(stmt);
  return std::exchange(out_, {});
}

Listing Printer::listing(const Module& module) {
  next_line_ = 1;
  lines_.clear();
  for (const Function& function : module.functions) {
    lines_.push_back(next_line_);
    names.open_scope();
    std::string params;
    for (const Buffer& param : function.params) {
      const char* role = std::ranges::count(function.outputs, param) > 0   ? "out "
                         : std::ranges::count(function.scratch, param) > 0 ? "scratch "
                                                                           : "";
      params += fmt::format("{}{}{}", params.empty() ? "" : ", ", role, declare(param));
    }
    for (const Expr& scalar : function.scalars) {
      params += fmt::format("{}{}: {}", params.empty() ? "" : ", ", declare(scalar), to_string(scalar->type));
    }
    close_with(fmt::format("{}def {}({})", function.is_private ? "private " : "", function.name, params),
               function.body);
  }
  return {std::exchange(out_, {}), std::exchange(lines_, {})};
}

void Printer::line(const std::string& content) {
  out_ += fmt::format("{:{}}{}\n", "", 2 * depth, content);
  next_line_ += 1 + static_cast<int>(std::ranges::count(content, '\n'));
}

void Printer::print_body(const Stmt& body) {
  if (body && !body.as<Seq>()) lines_.push_back(next_line_);
  print(body);
}

void Printer::close_with(const std::string& header, const Stmt& body) {
  line(header + ":");
  ++depth;
  if (!body) line("pass");
  print_body(body);
  --depth;
  names.close_scope();
}

void Printer::print_nested(const std::string& header, const Stmt& body) {
  names.open_scope();
  close_with(header, body);
}

std::string Printer::declare(const Buffer& buffer) {
  return fmt::format("{}: {}[{}]", names.declare(buffer.get(), buffer->name), to_string(buffer->type),
                     list(buffer->shape));
}

void Printer::print_loop(const For& loop) {
  constexpr std::array kModes = {"serial", "unrolled", "expanded", "vectorized"};
  const std::string factor = loop.unroll_factor > 0 ? fmt::format(", factor={}", loop.unroll_factor) : "";
  names.open_scope();
  close_with(fmt::format("for {} in {}({}{})", declare(loop.var), kModes.at(static_cast<size_t>(loop.mode)),
                         text(loop.extent), factor),
             loop.body);
}

void Printer::print_launch(const Launch& launch) {
  names.open_scope();
  for (const Expr& var : launch.block_vars) declare(var);
  std::string header = fmt::format("launch {} in grid({}), {} in threads({})", list(launch.block_vars),
                                   list(launch.grid), declare(launch.thread_var), launch.threads);
  if (launch.raster.panel > 0) {
    header += fmt::format(", in panels of {} {}", launch.raster.panel, launch.raster.by_column ? "columns" : "rows");
  }
  if (launch.cluster > 1) header += fmt::format(", in clusters of {}", launch.cluster);
  if (launch.resident > 0) header += fmt::format(", {} resident", launch.resident);
  close_with(header, launch.body);
}

void Printer::print(const Stmt& stmt) {
  if (const auto* sequence = stmt.as<Seq>()) {
    for (const Stmt& part : sequence->stmts) print_body(part);
  } else if (const auto* let = stmt.as<Let>()) {
    line(fmt::format("let {}: {} = {}", declare(let->var), to_string(let->var->type), text(let->value)));
  } else if (const auto* allocate = stmt.as<Allocate>()) {
    constexpr std::array kScopes = {"global", "shared", "fragment", "local"};
    line(fmt::format("{} {}{}", kScopes.at(static_cast<size_t>(allocate->buffer->scope)), declare(allocate->buffer),
                     allocate->offset ? fmt::format(" at {}", *allocate->offset) : ""));
  } else if (const auto* store = stmt.as<Store>()) {
    const int lanes = store->value->type.lanes / store->buffer->type.lanes;
    line(fmt::format("{} = {}", text(load(store->buffer, store->indices, {}, lanes)), text(store->value)));
  } else if (const auto* evaluate = stmt.as<Evaluate>()) {
    line(text(evaluate->value));
  } else if (const auto* branch = stmt.as<If>()) {
    print_nested("if " + text(branch->condition), branch->then);
    if (branch->otherwise) print_nested("else", branch->otherwise);
  } else if (const auto* loop = stmt.as<For>()) {
    print_loop(*loop);
  } else if (const auto* repeat = stmt.as<While>()) {
    print_nested("while " + text(repeat->condition), repeat->body);
  } else if (const auto* jump = stmt.as<Jump>()) {
    line(jump->leaves_loop ? "break" : "continue");
  } else if (const auto* trap = stmt.as<Trap>()) {
    line(fmt::format("trap({})", quote(trap->message)));
  } else if (const auto* output = stmt.as<Print>()) {
    std::string parts = quote(output->texts[0]);
    for (size_t n = 0; n < output->values.size(); ++n) {
      parts += fmt::format(", {}, {}", text(output->values[n]), quote(output->texts[n + 1]));
    }
    line(fmt::format("print({}){}", parts, output->thread ? fmt::format(" by thread {}", *output->thread) : ""));
  } else if (const auto* marked = stmt.as<Marked>()) {
    print_nested("marked " + marked->mark, marked->body);
  } else if (const auto* launch = stmt.as<Launch>()) {
    print_launch(*launch);
  } else if (const auto* invoke = stmt.as<Invoke>()) {
    std::string arguments;
    for (const Buffer& buffer : invoke->buffers) arguments += (arguments.empty() ? "" : ", ") + name(buffer);
    if (!arguments.empty() && !invoke->scalars.empty()) arguments += ", ";
    line(fmt::format("invoke {}({}{})", invoke->callee, arguments, list(invoke->scalars)));
  } else if (stmt) {
    line(fmt::format("<{}>", stmt.kind()));
  }
}

}  // namespace tw::ir

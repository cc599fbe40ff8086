#include "compiler/language/probes.h"

#include <fmt/core.h>

#include "compiler/ir/probes.h"
#include "compiler/language/buffers.h"
#include "compiler/tile/operations.h"

namespace tw::language {
namespace {

/// A message passes through C strings on its way out. Every way of formatting a device number leaves its repr.
const std::string& printable(Interpreter& py, const std::string& message) {
  if (message.find('\0') != std::string::npos) py.fail("a message cannot hold a null character");
  if (message.find(fmt::format("<{}", kDeviceNumber)) != std::string::npos) {
    py.fail("a message is made while compiling, so it cannot hold a device value",
            "show the value with T.print(value, msg); for an assert, do that under an 'if' before it");
  }
  return message;
}

std::string message_of(Call& c) { return c["msg"].is_none() ? "" : printable(c.py, c.text("msg")); }

Value device_assert(Call& c) {
  builder_of(c.py).require_launch(c.callee.name);
  if (!is_number(c["condition"])) c.py.mismatch(c["condition"], "a bool for " + c.role("condition"));
  emit_assert(c.py, expr_of(c.py, c["condition"], ir::kBool), message_of(c), !c.flag("no_stack_info"));
  return {};
}

ir::Expr widened(const ir::Expr& value) { return value->type.is_narrow_float() ? cast(ir::kFloat32, value) : value; }

tile::Region region_to_print(Call& c) {
  if (const auto* whole = c["obj"].as<BufferValue>()) return tile::whole(whole->buffer, c.py.here());
  const auto* part = c["obj"].as<RegionValue>();
  if (part == nullptr) c.py.mismatch(c["obj"], "a number, a buffer or a region for " + c.role("obj"));
  tile::Region region{part->buffer};
  for (size_t axis = 0; axis < part->starts.size(); ++axis) {
    if (!part->extents[axis]) c.py.fail("T.print needs a region whose lengths are static");
    region.starts.push_back(builder_of(c.py).checked(part->starts[axis]));
    region.extents.push_back(*part->extents[axis]);
  }
  return region;
}

int64_t printing_thread(Call& c) {
  constexpr int64_t kWarps = 32;
  const int64_t group = c.integer("warp_group_id", 0);
  const int64_t warp = c.integer("warp_id", 0);
  if (group < 0 || warp < 0 || group >= kWarps || warp >= kWarps) {
    c.py.fail(fmt::format("no block has a warp {} in a warp group {}", warp, group));
  }
  return 128 * group + 32 * warp;
}

/// A line `name[i, j] = value` for each element, in row-major order.
ir::Stmt print_elements(Call& c, const tile::Region& region, const std::string& label) {
  const Span span = c.py.here();
  const ir::Buffer& buffer = region.buffer;
  ir::Print print{.texts = {label + buffer->name + "["}};
  if (buffer->scope == ir::Scope::Shared || buffer->scope == ir::Scope::Fragment) {
    if (builder_of(c.py).is_inside(Builder::Block::Parallel)) {
      c.py.fail("a tile cannot be printed inside T.Parallel",
                "print one of its elements, or move this out of the loop");
    }
    print.thread = printing_thread(c);
  }
  std::vector<ir::Expr> counters;
  for (const ir::Expr& start : region.starts) {
    if (!counters.empty()) print.texts.emplace_back(", ");
    print.values.push_back(start + counters.emplace_back(ir::variable("i", start->type, span)));
  }
  if (counters.empty()) {
    print.texts[0] += "] = ";
  } else {
    print.texts.emplace_back("] = ");
  }
  print.values.push_back(widened(load(buffer, print.values, span)));
  print.texts.emplace_back();

  ir::Stmt nest(std::move(print), span);
  for (size_t axis = counters.size(); axis-- > 0;) nest = loop(counters[axis], region.extents[axis], nest);
  return nest;
}

Value print(Call& c) {
  Builder& builder = builder_of(c.py);
  builder.require_launch(c.callee.name);
  const std::string message = message_of(c);
  const std::string label = message.empty() ? "" : message + ": ";
  if (c["obj"].is_none()) {
    if (message.empty()) c.py.fail("T.print needs something to print, or a msg");
    builder.emit(ir::Print{.texts = {message}});
  } else if (is_number(c["obj"])) {
    builder.emit(ir::Print{.texts = {label, ""}, .values = {widened(expr_of(c.py, c["obj"]))}});
  } else {
    builder.emit(print_elements(c, region_to_print(c), label));
  }
  return {};
}

constexpr Builtin kProbeNames[] = {
    {"device_assert", "condition msg? no_stack_info?", device_assert},
    {"print", "obj? msg? warp_group_id? warp_id?", print},
};

}  // namespace

void emit_assert(Interpreter& py, const ir::Expr& condition, const std::string& message, bool with_stack) {
  const Span span = py.here();
  const ir::Stmt trap(ir::Trap{printable(py, message), with_stack ? span : Span()}, span);
  builder_of(py).emit(guarded(unary(ir::Op::Not, condition), trap));
}

std::span<const Builtin> probe_names() { return kProbeNames; }

}  // namespace tw::language

#include "compiler/language/loops.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/integer.h"
#include "compiler/ir/traverse.h"
#include "compiler/language/buffers.h"
#include "compiler/python/containers.h"
#include "compiler/python/operators.h"
#include "compiler/tile/limits.h"
#include "compiler/tile/operations.h"

namespace tw::language {
namespace {

using Block = Builder::Block;
using ir::LoopMode;

constexpr int64_t kMaxExpandedTrips = 4096;

void trace_body(Tracer& tracer, const Node& statement, const std::vector<ir::Expr>& indices) {
  bind_indices(tracer.py, statement[0], indices);
  tracer.execute_nested(statement[2]);
}

/// The indices from `start` to before `stop`, all of one type.
struct Axis {
  ir::Expr start;
  ir::Expr stop;
  ir::Expr step;
};

Axis make_axis(Interpreter& py, Value start, Value stop, Value step) {
  if (stop.is_none()) stop = std::exchange(start, 0);
  const Axis given{index_of(py, start, "the start of a loop"), index_of(py, stop, "the end of a loop"),
                   index_of(py, step.is_none() ? 1 : step, "the step of a loop")};
  if (ir::is_int(given.step, 0)) py.fail("the step of a loop must not be 0");
  ir::Type type = common_type(common_type(given.start->type, given.stop->type), given.step->type);
  if (const auto first = ir::as_int(given.start), last = ir::as_int(given.stop); first && last) {
    const __int128 distance = __int128{*last} - *first;
    if (python::checked(py, distance < 0 ? -distance : distance) > INT32_MAX) type = ir::kInt64;
  }
  return {ir::cast(type, given.start), ir::cast(type, given.stop), ir::cast(type, given.step)};
}

Axis axis_of(Call& c) { return make_axis(c.py, c["start"], c["stop"], c["step"]); }

ir::Expr trip_count(Interpreter& py, const Axis& axis) {
  Builder& builder = builder_of(py);
  const auto known = builder.difference(builder.checked(axis.stop), builder.checked(axis.start));
  const ir::Expr distance = known ? ir::int_constant(*known, axis.stop->type, py.here()) : axis.stop - axis.start;
  return ir::is_int(axis.step, 1) ? distance : ceiling_quotient(distance, axis.step, py.here());
}

/// A nest of serial loops, or one pipelined loop.
struct Serial final : Loop {
  explicit Serial(std::vector<Axis> axes, LoopMode mode = LoopMode::Serial) : axes(std::move(axes)), mode(mode) {}

  void trace(Tracer& tracer, const Node& statement) const override {
    if (stages && tracer.builder.is_inside(Block::Parallel))
      tracer.py.fail("T.Pipelined cannot stand inside T.Parallel");
    trace_from(tracer, statement, {});
  }

  void trace_from(Tracer& tracer, const Node& statement, std::vector<ir::Expr> indices) const {
    if (indices.size() == axes.size()) return trace_body(tracer, statement, indices);
    Builder& builder = tracer.builder;
    const std::string name = index_name(&statement[0], indices.size(), axes.size(), "index");
    Axis axis = axes[indices.size()];
    const ir::Expr extent = trip_count(tracer.py, axis);
    if (ir::reads_memory(axis.start)) axis.start = builder.snapshot(name + "_start", axis.start);
    if (ir::reads_memory(axis.step)) axis.step = builder.snapshot(name + "_step", axis.step);
    ir::Expr var;
    const ir::Stmt body = builder.collect(Block::Loop, [&] {
      const bool is_plain = ir::is_int(axis.start, 0) && ir::is_int(axis.step, 1);
      var = builder.counter(is_plain ? name : name + "_trip", extent->type);
      indices.push_back(is_plain ? var : builder.snapshot(name, axis.start + var * axis.step));
      trace_from(tracer, statement, indices);
    });
    stages ? builder.emit(tile::Pipelined{var, extent, body, *stages})
           : builder.emit(ir::For{var, extent, body, mode, unroll_factor});
  }

  std::vector<Axis> axes;
  LoopMode mode;
  int unroll_factor = 0;
  std::optional<int> stages;
};

struct Parallel final : Loop {
  void trace(Tracer& tracer, const Node& statement) const override {
    Builder& builder = tracer.builder;
    if (std::ranges::any_of(counts, [](const ir::Expr& count) { return !as_int(count); }))
      return trace_in_pieces(tracer, statement);
    tile::Parallel nest{.extents = extents};
    nest.body = builder.collect(Block::Parallel, [&] {
      std::vector<ir::Expr> indices;
      for (size_t axis = 0; axis < extents.size(); ++axis) {
        const std::string name = index_name(&statement[0], axis, extents.size(), "index");
        nest.vars.push_back(builder.counter(start == 0 ? name : name + "_trip", ir::kInt32));
        indices.push_back(builder.snapshot(name, nest.vars.back() + start));
      }
      trace_body(tracer, statement, indices);
    });
    if (std::ranges::any_of(extents, [](int64_t extent) { return extent < 1; })) return;
    if (ir::jumps_out(nest.body)) {
      // Only `continue` gets this far. A loop of one trip gives it a place to go.
      nest.body = ir::loop(ir::variable("once", ir::kInt32, tracer.py.here()), 1, nest.body);
    } else if (const ir::Stmt whole = nest.body; const auto* inner = whole.as<tile::Parallel>()) {
      nest.vars.insert(nest.vars.end(), inner->vars.begin(), inner->vars.end());
      nest.extents.insert(nest.extents.end(), inner->extents.begin(), inner->extents.end());
      nest.body = inner->body;
    }
    ir::for_each_stmt(nest.body, [](const ir::Stmt& stmt) {
      if (stmt.as<tile::Parallel>()) throw Error(stmt.span(), "a T.Parallel inside another must be its only statement");
    });
    int64_t room = INT32_MAX;
    for (const int64_t extent : nest.extents) room /= extent;
    if (room == 0)
      tracer.py.fail(fmt::format("T.Parallel{} is past the limit of 2^31 - 1 iterations", shape_text(nest.extents)));
    builder.emit(std::move(nest));
  }

  /// Serial loops over pieces of `extents`, around one parallel loop.
  void trace_in_pieces(Tracer& tracer, const Node& statement) const {
    Builder& builder = tracer.builder;
    const Span span = tracer.py.here();
    if (builder.is_inside(Block::Parallel)) tracer.py.fail("a T.Parallel inside another needs static extents");
    std::vector<ir::Expr> ends;
    for (const ir::Expr& count : counts) ends.push_back(builder.snapshot("count", builder.checked(count)));
    tile::Parallel nest{.extents = extents};
    std::vector<ir::Expr> pieces;
    ir::Expr is_real = expr_of(tracer.py, true);
    nest.body = builder.collect(Block::Parallel, [&] {
      std::vector<ir::Expr> indices;
      for (size_t axis = 0; axis < extents.size(); ++axis) {
        const std::string name = index_name(&statement[0], axis, extents.size(), "index");
        pieces.push_back(builder.counter(name + "_piece", ends[axis]->type));
        indices.push_back(pieces.back() * extents[axis] + nest.vars.emplace_back(builder.counter(name, ir::kInt32)));
        is_real = both(is_real, less(indices.back(), ends[axis]));
      }
      trace_body(tracer, statement, indices);
    });
    ir::for_each_stmt(nest.body, [](const ir::Stmt& stmt) {
      if (stmt.as<tile::Parallel>()) throw Error(stmt.span(), "a T.Parallel around another needs static extents");
    });
    if (ir::jumps_out(nest.body)) nest.body = ir::loop(ir::variable("once", ir::kInt32, span), 1, nest.body);
    nest.body = guarded(is_real, nest.body);
    ir::Stmt loops(std::move(nest), span);
    for (size_t axis = extents.size(); axis-- > 0;) {
      loops = {ir::For{pieces[axis], (ends[axis] + (extents[axis] - 1)) / extents[axis], loops}, span};
    }
    builder.emit(loops);
  }

  int64_t start = 0;
  std::vector<int64_t> extents;
  std::vector<ir::Expr>
      counts;  ///< The extents as they were given. For one that is not static, `extents` has a piece's.
};

/// A serial loop over one worker's share of a domain.
struct Persistent final : Loop {
  void trace(Tracer& tracer, const Node& statement) const override {
    Interpreter& py = tracer.py;
    Builder& builder = tracer.builder;
    const int64_t groups = ir::ceil_div(domain.back(), group);
    int64_t tickets = python::checked(py, __int128{groups} * group);
    for (size_t axis = 0; axis + 1 < domain.size(); ++axis)
      tickets = python::checked(py, __int128{tickets} * domain[axis]);
    if (tickets > INT32_MAX - workers) py.fail("the domain of T.Persistent is past the limit of 2^31 - 1 points");

    const ir::Expr first = builder.snapshot("worker", builder.checked(worker));
    ir::Expr wave;
    const ir::Stmt body = builder.collect(Block::Loop, [&] {
      wave = builder.counter("wave", ir::kInt32);
      const ir::Expr ticket = builder.snapshot("ticket", wave * workers + first);
      std::vector<ir::Expr> indices(domain.size());
      ir::Expr rest = ticket / group;
      for (size_t axis = domain.size() - 1; axis-- > 0; rest = rest / domain[axis]) indices[axis] = rest % domain[axis];
      indices.back() = rest * group + ticket % group;
      for (size_t axis = 0; axis < domain.size(); ++axis) {
        indices[axis] = builder.snapshot(index_name(&statement[0], axis, domain.size(), "index"), indices[axis]);
      }
      // A ticket past the last one lands past the end of the last axis too.
      const ir::Stmt work = builder.collect(Block::Branch, [&] { trace_body(tracer, statement, indices); });
      builder.emit(ir::If{ir::less(indices.back(), domain.back()), work});
    });
    builder.emit(ir::For{wave, expr_of(py, ir::ceil_div(tickets, workers)), body});
  }

  std::vector<int64_t> domain;
  int64_t workers = 1;
  int64_t group = 1;
  ir::Expr worker;
};

int64_t bounded(Call& c, int64_t value, std::string_view parameter, int64_t least, int64_t most = INT32_MAX) {
  if (value < least) c.py.fail(fmt::format("{} must be at least {}, not {}", c.role(parameter), least, value));
  if (value > most) c.py.fail(fmt::format("{} must be at most {}, not {}", c.role(parameter), most, value));
  return value;
}

const std::vector<Value>& nest_extents(Call& c, const std::vector<Value>& extents) {
  if (extents.empty() || extents.size() > tile::kMaxWrittenLoopAxes) {
    c.py.fail(
        fmt::format("{} takes 1 to {} extents, not {}", c.callee.name, tile::kMaxWrittenLoopAxes, extents.size()));
  }
  return extents;
}

Value serial(Call& c) { return c.py.make<Serial>(std::vector{axis_of(c)}); }

Value grid(Call& c) {
  std::vector<Axis> axes;
  for (const Value extent : nest_extents(c, c.rest.positional)) axes.push_back(make_axis(c.py, extent, {}, {}));
  return c.py.make<Serial>(std::move(axes));
}

Value pipelined(Call& c) {
  auto* loop = c.py.make<Serial>(std::vector{axis_of(c)});
  loop->stages = static_cast<int>(bounded(c, c.integer("num_stages", 0), "num_stages", 0, tile::kMaxStages));
  return loop;
}

int64_t static_trips(Call& c, const Axis& axis, std::string_view what) {
  const auto trips = ir::as_int(trip_count(c.py, axis));
  if (!trips) c.py.fail(fmt::format("{} needs a static number of iterations", what));
  return *trips;
}

/// What the loop's `annotations` hold under a key, or None.
Value annotation(Call& c, std::string_view key) {
  if (c["annotations"].is_none()) return {};
  const auto* table = c["annotations"].as<python::Table>();
  if (!table) c.py.mismatch(c["annotations"], "a dict for " + c.role("annotations"));
  for (const auto& entry : table->entries()) {
    if (entry.key.text() && *entry.key.text() == key) return entry.value;
  }
  return {};
}

Value unroll(Call& c) {
  const bool expands = c.py.truth(annotation(c, "pragma_unroll_explicit")) || c.flag("explicit");
  const Value factor = c["unroll_factor"].is_none() ? annotation(c, "pragma_unroll_factor") : c["unroll_factor"];
  auto* loop = c.py.make<Serial>(std::vector{axis_of(c)}, expands ? LoopMode::Expanded : LoopMode::Unrolled);
  if (!factor.is_none()) {
    if (expands) c.py.fail(c.callee.name + " takes either explicit=True or an unroll_factor, not both");
    loop->unroll_factor =
        static_cast<int>(bounded(c, c.py.to_int(factor, c.role("unroll_factor")), "unroll_factor", 1));
  }
  if (expands && static_trips(c, loop->axes[0], "explicit=True") > kMaxExpandedTrips) {
    c.py.fail(fmt::format("explicit=True is past the limit of {} iterations", kMaxExpandedTrips),
              "give an unroll_factor instead");
  }
  return loop;
}

Value vectorized(Call& c) {
  auto* loop = c.py.make<Serial>(std::vector{axis_of(c)}, LoopMode::Vectorized);
  static_trips(c, loop->axes[0], c.callee.name);
  return loop;
}

Value parallel(Call& c) {
  auto* loop = c.py.make<Parallel>();
  constexpr int64_t kIterationsOfPiece = 256;
  for (const Value extent : nest_extents(c, c.rest.positional))
    loop->counts.push_back(index_of(c.py, extent, "an extent of T.Parallel"));
  loop->extents.resize(loop->counts.size());
  int64_t room = kIterationsOfPiece;
  for (size_t axis = loop->counts.size(); axis-- > 0;) {
    loop->extents[axis] = as_int(loop->counts[axis]).value_or(std::max<int64_t>(room, 1));
    room /= std::max<int64_t>(loop->extents[axis], 1);
  }
  if (std::ranges::min(loop->extents) < 1) loop->counts.clear();
  return loop;
}

Value parallel_range(Call& c) {
  auto* loop = c.py.make<Parallel>();
  loop->start = c["stop"].is_none() ? 0 : c.integer("start");
  loop->extents = {static_trips(c, axis_of(c), c.callee.name)};
  return loop;
}

Value persistent(Call& c) {
  auto* loop = c.py.make<Persistent>();
  const std::vector<Value> domain = python::items_of(c.py, c["domain"]);
  for (const Value extent : nest_extents(c, domain)) {
    loop->domain.push_back(bounded(c, c.py.to_int(extent, c.role("domain")), "domain", 1));
  }
  loop->workers = bounded(c, c.integer("wave_size"), "wave_size", 1);
  loop->group = std::clamp<int64_t>(c.integer("group_size", 8), 1, loop->domain.back());
  loop->worker = index_of(c.py, c["index"], c.role("index"));
  return loop;
}

constexpr Builtin kLoopNames[] = {
    {"serial", "start stop? step? annotations?", serial},
    {"Serial", "start stop? step? annotations?", serial},
    {"unroll", "start stop? step? * explicit? unroll_factor? annotations?", unroll},
    {"Unroll", "start stop? step? * explicit? unroll_factor? annotations?", unroll},
    {"vectorized", "start stop? annotations?", vectorized},
    {"Vectorized", "start stop? annotations?", vectorized},
    {"grid", "*extents", grid},
    {"Pipelined", "start stop? num_stages? order? stage? sync? group? annotations?", pipelined},
    {"Parallel", "*extents coalesced_width? loop_layout? prefer_async? annotations?", parallel},
    {"parallel", "start stop? annotations?", parallel_range},
    {"Persistent", "domain wave_size index group_size?", persistent},
    {"loop_break", "",
     [](Call& c) -> Value {
       return c.py.make<Operation>(jump(tracer_of(c.py), true), builder_of(c.py).current_block());
     }},
};

/// Evaluates what follows `in`, where `range` means T.serial.
Value evaluate_iterable(Interpreter& py, const Node& node) {
  if (node.kind != Node::Kind::Call) return py.evaluate(node);
  const Interpreter::Step step(py, &node);
  const Value callee = py.evaluate(node[0]);
  return py.call(callee.is(py.library("range")) ? py.library("tilelang.language.serial") : callee,
                 py.evaluate_arguments(node));
}

}  // namespace

void trace_for(Tracer& tracer, const Node& statement) {
  Interpreter& py = tracer.py;
  Value iterable = evaluate_iterable(py, statement[1]);
  if (const auto* range = iterable.as<python::Range>()) {
    iterable = py.make<Serial>(std::vector{make_axis(py, range->start, range->stop, range->step)});
  }
  const auto* loop = iterable.as<Loop>();
  if (!loop)
    py.mismatch(iterable, "range(...) or a loop such as T.serial(...), as a 'for' in a kernel runs on the device");
  if (!loop->may_open_launch()) tracer.builder.require_launch("a loop");
  loop->trace(tracer, statement);
}

ir::Stmt jump(Tracer& tracer, bool leaves_loop) {
  const auto loop = tracer.builder.innermost_loop();
  if (!loop) tracer.py.fail("there is no device loop to leave");
  if (leaves_loop && loop == Block::Parallel) tracer.py.fail("'break' cannot leave T.Parallel");
  return {ir::Jump{leaves_loop}, tracer.py.here()};
}

std::string index_name(const Node* target, size_t axis, size_t count, const std::string& fallback) {
  if (target && target->kind == Node::Kind::Name)
    return count == 1 ? target->text : fmt::format("{}_{}", target->text, axis);
  const bool is_named = target && axis < target->children.size() && (*target)[axis].kind == Node::Kind::Name;
  return is_named ? (*target)[axis].text : fallback;
}

void bind_indices(Interpreter& py, const Node& target, const std::vector<ir::Expr>& indices) {
  std::vector<Value> values;
  values.reserve(indices.size());
  for (const ir::Expr& index : indices) values.push_back(scalar(py, index));
  py.assign(target, values.size() == 1 && target.kind == Node::Kind::Name ? values[0] : py.list(values),
            [&](const Node& name, Value value) { py.define(name.text, value); });
}

std::span<const Builtin> loop_names() { return kLoopNames; }

}  // namespace tw::language

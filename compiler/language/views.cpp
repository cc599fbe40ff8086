#include "compiler/language/views.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/analyzer.h"
#include "compiler/ir/calls.h"
#include "compiler/ir/simplifier.h"
#include "compiler/ir/traverse.h"
#include "compiler/source/error.h"
#include "compiler/tile/effects.h"
#include "compiler/tile/elementwise.h"

namespace tw::language {
namespace {

using ir::Expr;
using ir::Op;
using ir::Stmt;
using Indices = std::vector<Expr>;

ir::Type unsigned_type(int bits) { return {ir::Type::Code::UInt, static_cast<uint8_t>(std::max(bits, 8))}; }

/// The four bits of a value, as a uint8. float4_e2m1fn has the sizes 0, 0.5, 1, 1.5, 2, 3, 4 and 6; ties go to even
/// codes.
Expr encoded(Nibble nibble, const Expr& value) {
  const Span& span = value->span;
  if (nibble != Nibble::Float)
    return binary(Op::BitAnd, cast(unsigned_type(8), value), constant(15, unsigned_type(8), span));
  const Expr size = call(value->type, "fabs", {value}, span);
  Expr code = cast(ir::kInt32, binary(Op::Lt, value, constant(0, value->type, span))) * 8;
  bool passes_tie = false;
  for (const double middle : {0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0}) {
    code = code + cast(ir::kInt32, binary(passes_tie ? Op::Le : Op::Lt, constant(middle, value->type, span), size));
    passes_tie = !passes_tie;
  }
  return cast(unsigned_type(8), code);
}

Expr decoded(Nibble nibble, ir::Type type, const Expr& bits) {
  const Expr code = cast(ir::kInt32, bits);
  if (nibble != Nibble::Float) return cast(type, nibble == Nibble::Signed ? (code + 8) % 16 - 8 : code);
  const Expr size = code % 8;
  const Expr halves = select(less(size, 4), size, (size % 2 + 2) * (size / 2 * 2 - 2));
  return cast(type, halves) * select(less(code, 8), constant(0.5, type, bits->span), constant(-0.5, type, bits->span));
}

class Resolver {
 public:
  explicit Resolver(const View& view) : view_(view), base_bits_(view.base->type.bits) {}

  Stmt run(const Stmt& stmt) {
    for_each_stmt(stmt, [&](const Stmt& part) {
      const auto* let = part.as<ir::Let>();
      const Expr value = let ? substitute(let->value, indices_) : Expr();
      if (value && is_small_index(value)) indices_[let->var.get()] = value;
    });
    const Stmt by_element = rewrite_stmts(stmt, [&](const Stmt& part) { return on_elements(part); });
    const Stmt stored = rewrite_stmts(by_element, [&](const Stmt& part) {
      const auto* store = part.as<ir::Store>();
      return store && store->buffer == view_.buffer ? write(store->indices, store->value, part.span()) : part;
    });
    return rewrite_exprs(stored, [&](const Expr& expr) {
      if (expr->buffer != view_.buffer) return expr;
      return expr->op == Op::Load ? read(expr->args, expr->span) : place_of_atomic(expr->args, expr->span);
    });
  }

 private:
  bool is_tensor() const { return view_.buffer->scope == ir::Scope::Global; }
  /// How many of the view's elements share one of the base's.
  int packing() const { return view_.layout ? std::max(base_bits_ / view_.bits(), 1) : 1; }

  Expr inside(const Indices& indices, const Span& span) const {
    return is_tensor() ? in_bounds(view_.buffer, indices) : ir::int_constant(1, ir::kBool, span);
  }

  Indices in_base(Expr offset) const {
    Indices indices = view_.base->shape;
    for (size_t axis = indices.size(); axis-- > 0; offset = offset / view_.base->shape[axis]) {
      indices[axis] = axis == 0 ? offset : offset % view_.base->shape[axis];
    }
    return indices;
  }

  Expr bits_at(const Expr& offset, const Span& span) const {
    return reinterpret(unsigned_type(base_bits_), load(view_.base, in_base(offset), span), span);
  }

  Expr element(const Indices& indices, const Span& span) const {
    if (!view_.layout) return load(view_.base, indices, span);
    const ir::Type type = view_.buffer->type;
    const Expr offset = view_.layout->offset_of(indices);
    const int bits = view_.bits();
    if (bits == base_bits_) return reinterpret(type, load(view_.base, in_base(offset), span), span);
    Expr word = constant(0, unsigned_type(bits), span);
    if (bits < base_bits_) {
      const Expr whole = bits_at(offset / packing(), span);
      word = cast(word->type, binary(Op::Shr, whole, cast(whole->type, offset % packing() * bits)));
    }
    for (int part = 0; part < bits / base_bits_; ++part) {
      const Expr piece = cast(word->type, bits_at(offset * (bits / base_bits_) + part, span));
      word = binary(Op::BitOr, word, binary(Op::Shl, piece, constant(part * base_bits_, word->type, span)));
    }
    if (view_.nibble == Nibble::None) return reinterpret(type, word, span);
    return decoded(view_.nibble, type, binary(Op::BitAnd, word, constant(15, word->type, span)));
  }

  Expr read(const Indices& indices, const Span& span) const {
    return select(inside(indices, span), element(indices, span),
                  view_.outside ? view_.outside : constant(0, view_.buffer->type, span), span);
  }

  Expr bits_of(const Expr& value, const Span& span) const {
    return view_.nibble == Nibble::None ? reinterpret(unsigned_type(view_.bits()), value, span)
                                        : encoded(view_.nibble, value);
  }

  Stmt store_bits(const Expr& offset, const Expr& bits, const Span& span) const {
    return {ir::Store{view_.base, in_base(offset), reinterpret(view_.base->type, bits, span)}, span};
  }

  [[noreturn]] void refuse_write(const Span& span) const {
    throw Error(span,
                fmt::format("{} elements of '{}' share their storage, and cannot be written apart", packing(),
                            view_.buffer->name),
                "write whole groups with T.copy, from a multiple of that along the last axis");
  }

  Stmt write(const Indices& indices, const Expr& value, const Span& span) const {
    if (packing() > 1) refuse_write(span);
    const Expr held = ir::variable("value", value->type, span);
    const Stmt hold(ir::Let{held, value}, span);
    if (!view_.layout) {
      if (view_.nibble == Nibble::None) return {ir::Store{view_.base, indices, value}, span};
      return ir::seq(
          {hold,
           {ir::Store{view_.base, indices, decoded(view_.nibble, value->type, encoded(view_.nibble, held))}, span}});
    }
    const Expr offset = view_.layout->offset_of(indices);
    const int parts = view_.bits() / base_bits_;
    if (parts == 1) return guarded(inside(indices, span), store_bits(offset, value, span));
    std::vector<Stmt> stmts = {hold};
    for (int part = 0; part < parts; ++part) {
      const Expr word = bits_of(held, span);
      const Expr piece = binary(Op::Shr, word, constant(part * base_bits_, word->type, span));
      stmts.push_back(store_bits(offset * parts + part, cast(unsigned_type(base_bits_), piece), span));
    }
    return guarded(inside(indices, span), ir::seq(stmts));
  }

  /// Outside the view, it is outside the base too.
  Expr place_of_atomic(const Indices& indices, const Span& span) const {
    if (view_.buffer->type != view_.base->type || view_.nibble != Nibble::None) {
      throw Error(span,
                  fmt::format("an atomic on '{}', a view in another dtype, is not supported", view_.buffer->name));
    }
    if (!view_.layout) return address(view_.base, indices, span);
    Indices place = in_base(view_.layout->offset_of(indices));
    place[0] = select(inside(indices, span), place[0], constant(-1, place[0]->type, span));
    return address(view_.base, place, span);
  }

  /// A store to a region of a packed view, in which each iteration makes one element of the base.
  Stmt packing_loop(const tile::Region& to, const std::function<Expr(const Indices&)>& value, const Span& span) const {
    const int group = packing();
    if (to.extents.back() % group != 0 || static_shape(to.buffer).back() % group != 0 ||
        !ir::Analyzer().is_multiple(substitute(to.starts.back(), indices_), group)) {
      refuse_write(span);
    }
    const std::vector<int> axes = long_axes(to);
    std::vector<int64_t> extents = to.extents;
    std::erase(extents, 1);
    extents.back() /= group;
    return tile::parallel_loop(extents, span, [&](Indices at) {
      const Expr first = at.back() = at.back() * group;
      const Indices place = element_at(to, axes, at);
      Expr word = constant(0, unsigned_type(base_bits_), span);
      for (int part = 0; part < group; ++part) {
        at.back() = first + part;
        const Expr piece = cast(word->type, bits_of(value(at), span));
        word = binary(Op::BitOr, word, binary(Op::Shl, piece, constant(part * view_.bits(), word->type, span)));
      }
      return guarded(in_bounds(to.buffer, place), store_bits(view_.layout->offset_of(place) / group, word, span));
    });
  }

  Stmt copy_loop(const tile::Copy& copy, const Span& span) const {
    if (copy.destination.buffer != view_.buffer || packing() == 1) return tile::copy_loop(copy, span);
    const tile::Region& from = copy.source;
    return packing_loop(
        copy.destination,
        [&](const Indices& at) {
          const Indices place = element_at(from, long_axes(from), at);
          return cast(view_.buffer->type, select(in_bounds(from.buffer, place), load(from.buffer, place, span),
                                                 constant(0, from.type(), span)));
        },
        span);
  }

  /// The statement with no tile operation on the view.
  Stmt on_elements(const Stmt& stmt) const {
    const Span& span = stmt.span();
    if (const auto* copy = stmt.as<tile::Copy>()) {
      return copy->source.buffer == view_.buffer || copy->destination.buffer == view_.buffer ? copy_loop(*copy, span)
                                                                                             : stmt;
    }
    if (const auto* fill = stmt.as<tile::Fill>(); fill && fill->destination.buffer == view_.buffer) {
      if (packing() == 1) return fill_loop(fill->destination, fill->value, span);
      return packing_loop(
          fill->destination, [&](const Indices& /*at*/) { return fill->value; }, span);
    }
    if (!stmt.as<tile::Gemm>() && !stmt.as<tile::Reduce>() && !stmt.as<tile::Scan>() && !stmt.as<ir::Invoke>())
      return stmt;
    const tile::Effects effects = tile::effects_of(stmt);
    if (!effects.touches(view_.buffer)) return stmt;
    if (stmt.as<ir::Invoke>()) {
      throw Error(span, fmt::format("a private function cannot be given the view '{}'", view_.buffer->name),
                  "make it a @T.macro");
    }
    if (!view_.layout && !effects.writes(view_.buffer)) return replace_buffers(stmt, {{view_.buffer, view_.base}});
    const tile::Region own = tile::whole(std::make_shared<const ir::BufferNode>(*view_.buffer), span);
    const tile::Region seen = tile::whole(view_.buffer, span);
    return ir::seq({{ir::Allocate{own.buffer}, span},
                    effects.reads(view_.buffer) ? copy_loop({seen, own}, span) : Stmt(),
                    replace_buffers(stmt, {{view_.buffer, own.buffer}}),
                    effects.writes(view_.buffer) ? copy_loop({own, seen}, span) : Stmt()});
  }

  const View& view_;
  const int base_bits_;
  ir::Substitution indices_;  ///< The values of index variables.
};

}  // namespace

Stmt resolve_views(Stmt stmt, const std::vector<View>& views) {
  for (auto view = views.rbegin(); view != views.rend(); ++view) {
    if (tile::effects_of(stmt).touches(view->buffer)) stmt = Resolver(*view).run(stmt);
  }
  return stmt;
}

}  // namespace tw::language

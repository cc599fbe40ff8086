#include "compiler/cpu/words.h"

#include "compiler/cpu/passes.h"
#include "compiler/ir/calls.h"
#include "compiler/tile/block.h"
#include "compiler/tile/elementwise.h"

namespace tw::cpu {
namespace {

constexpr int kByteOffset = 128;

ir::Type unsigned_type(int bits) { return {ir::Type::Code::UInt, static_cast<uint8_t>(bits)}; }

class Packer {
 public:
  Packer(Factors factors, const tile::Gemm& gemm, const OperandNotes& notes, const Span& span)
      : factors_(factors), bits_(factors == Factors::Int8Quads ? 8 : 16), gemm_(gemm), notes_(notes), span_(span) {}

  WordGemm run() const {
    const int per_word = 32 / bits_;
    const auto words = [&](const tile::Region& operand, int64_t rows, int64_t columns) {
      return tile::whole(ir::make_buffer(operand.buffer->name + "_words", unsigned_type(32), {rows, columns},
                                         ir::Scope::Shared, span_),
                         span_);
    };
    const tile::Gemm packed{words(gemm_.a, gemm_.m(), gemm_.k() / per_word),
                            words(gemm_.b, gemm_.k() / per_word, gemm_.n()), gemm_.c};
    WordGemm result{factors_, per_word, packed,
                    ir::seq({allocation(packed.a.buffer), allocation(packed.b.buffer), pack_a(packed.a.buffer),
                             pack_b(packed.b.buffer)})};
    if (factors_ == Factors::Int8Quads) take_back_offset(result);
    return result;
  }

 private:
  ir::Stmt allocation(const ir::Buffer& buffer) const { return {ir::Allocate{buffer}, span_}; }

  ir::Expr element(const tile::Region& region, const std::optional<Source>& source, bool transposed,
                   const ir::Expr& row, const ir::Expr& column) const {
    if (!source) return load(region.buffer, matrix_element(region, row, column, transposed), span_);
    return load(source->tensor, transposed ? source->element(column, row) : source->element(row, column), span_);
  }
  ir::Expr element_of_b(const ir::Expr& k, const ir::Expr& j) const {
    return element(gemm_.b, notes_.b, gemm_.transpose_b, k, j);
  }

  /// The bits that an element has in its word. A tile of bfloat16 has been widened to float32.
  ir::Expr bits_of(const ir::Expr& value) const {
    const ir::Type word = unsigned_type(32);
    if (value->type == ir::kFloat32) {
      return cast(ir::kUInt16, binary(ir::Op::Shr, reinterpret(word, value, span_), constant(16, word, span_)));
    }
    return value->type.is_float() ? reinterpret(ir::kUInt16, value, span_) : cast(unsigned_type(bits_), value);
  }

  /// A row's elements lie as its words need them, so each row is made in its own type, and then copied as bytes.
  ir::Stmt pack_a(const ir::Buffer& words) const {
    const ir::Buffer line = ir::make_buffer("line", unsigned_type(bits_), {gemm_.k()}, ir::Scope::Shared, span_);
    const ir::Expr row = ir::variable("row", ir::kInt32, span_);
    const ir::Expr zero = ir::index_constant(0, span_);
    const ir::Stmt fill = tile::parallel_loop({gemm_.k()}, span_, [&](const std::vector<ir::Expr>& at) {
      ir::Expr bits = bits_of(element(gemm_.a, notes_.a, gemm_.transpose_a, row, at[0]));
      if (factors_ == Factors::Int8Quads) bits = binary(ir::Op::BitXor, bits, constant(kByteOffset, bits->type, span_));
      return ir::Stmt(ir::Store{line, at, bits}, span_);
    });
    const ir::Stmt copy = ir::call_statement(
        "tw_copy_bytes", {address(words, {row, zero}, span_), address(line, {zero}, span_), zero + byte_size(line)},
        span_);
    return ir::seq({allocation(line), loop(row, gemm_.m(), ir::seq({fill, copy}))});
  }

  ir::Stmt pack_b(const ir::Buffer& words) const {
    return tile::parallel_loop(static_shape(words), span_, [&](const std::vector<ir::Expr>& at) {
      ir::Expr word;
      for (int place = 0; place < 32 / bits_; ++place) {
        const ir::Expr bits = cast(words->type, bits_of(element_of_b(at[0] * (32 / bits_) + place, at[1])));
        word = place == 0 ? bits
                          : binary(ir::Op::BitOr, word,
                                   binary(ir::Op::Shl, bits, constant(place * bits_, words->type, span_)));
      }
      return ir::Stmt(ir::Store{words, at, word}, span_);
    });
  }

  /// The instruction takes `a` unsigned, so that has been raised, which adds as many times the sums of `b`'s columns.
  void take_back_offset(WordGemm& words) const {
    const ir::Buffer totals = ir::make_buffer("offsets", ir::kInt32, {gemm_.n()}, ir::Scope::Shared, span_);
    const ir::Expr k = ir::variable("depth", ir::kInt32, span_);
    const ir::Stmt add = tile::parallel_loop({gemm_.n()}, span_, [&](const std::vector<ir::Expr>& at) {
      return ir::Stmt(
          ir::Store{totals, at, load(totals, at, span_) - cast(ir::kInt32, element_of_b(k, at[0])) * kByteOffset},
          span_);
    });
    words.packing = ir::seq({words.packing, allocation(totals),
                             tile::fill_loop(tile::whole(totals, span_), ir::index_constant(0, span_), span_),
                             loop(k, gemm_.k(), add)});
    words.offsets = totals;
  }

  Factors factors_;
  int bits_;
  const tile::Gemm& gemm_;
  const OperandNotes& notes_;
  const Span& span_;
};

}  // namespace

std::optional<WordGemm> in_words(const tile::Gemm& gemm, const OperandNotes& notes, const Context& context,
                                 const Span& span) {
  const Target& target = context.target;
  const ir::Type type = gemm.a.type();
  if (context.plain || context.knobs.dot == 0 || target.vector_bytes < 32 || gemm.n() % lanes_of(target) != 0 ||
      gemm.k() % 2 != 0) {
    return std::nullopt;
  }
  if (notes.are_bfloat16 && target.has_bfloat16_dot) return Packer(Factors::Bfloat16Pairs, gemm, notes, span).run();
  if (!type.is_integer() || type.bits != 8 || gemm.c.type() != ir::kInt32) return std::nullopt;
  const bool by_fours = target.has_int8_dot && type.code == ir::Type::Code::Int && gemm.k() % 4 == 0;
  return Packer(by_fours ? Factors::Int8Quads : Factors::Int16Pairs, gemm, notes, span).run();
}

}  // namespace tw::cpu

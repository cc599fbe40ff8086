#include "compiler/tile/printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/ir/printer.h"
#include "compiler/tile/alignment.h"
#include "compiler/tile/block.h"
#include "compiler/tile/reduction.h"

namespace tw::tile {
namespace {

/// Each digit, least significant first, as its extent and the step that it makes along an axis.
std::string describe(const FragmentLayout& layout) {
  const auto digits = [](const std::vector<FragmentLayout::Digit>& list) {
    std::vector<std::string> texts;
    texts.reserve(list.size());
    for (const auto& [extent, axis, stride] : list) {
      texts.push_back(axis == FragmentLayout::kReplicated ? fmt::format("{} replicas", extent)
                                                          : fmt::format("{} x i{}+{}", extent, axis, stride));
    }
    return fmt::to_string(fmt::join(texts, ", "));
  };
  return fmt::format("threads({}) registers({})", digits(layout.threads), digits(layout.registers));
}

class Printer : public ir::Printer {
 protected:
  void print(const ir::Stmt& stmt) override {
    if (const auto* copy = stmt.as<Copy>()) {
      line(fmt::format("copy({}, {})", region(copy->source), region(copy->destination)));
    } else if (const auto* fill = stmt.as<Fill>()) {
      line(fmt::format("fill({}, {})", region(fill->destination), text(fill->value)));
    } else if (const auto* gemm = stmt.as<Gemm>()) {
      print_gemm(*gemm);
    } else if (const auto* reduce = stmt.as<Reduce>()) {
      line(fmt::format("reduce({}, {}, {}{}, axis={}{})", name(reduce->source), name(reduce->destination),
                       reduce->of_magnitudes ? "abs" : "", name_of(reduce->op), reduce->axis,
                       reduce->clear ? "" : ", keep"));
    } else if (const auto* scan = stmt.as<Scan>()) {
      line(fmt::format("scan({}, {}, axis={}{})", name(scan->buffer), name_of(scan->op), scan->axis,
                       scan->reverse ? ", reverse" : ""));
    } else if (const auto* parallel = stmt.as<Parallel>()) {
      names.open_scope();
      for (const ir::Expr& var : parallel->vars) declare(var);
      close_with(
          fmt::format("for {} in {}({}){}", list(parallel->vars), parallel->is_bound ? "threads" : "parallel",
                      fmt::join(parallel->extents, ", "), parallel->layout ? " by " + describe(*parallel->layout) : ""),
          parallel->body);
    } else if (const auto* pipelined = stmt.as<Pipelined>()) {
      names.open_scope();
      close_with(fmt::format("for {} in pipelined({}, stages={})", declare(pipelined->var), text(pipelined->extent),
                             pipelined->stages),
                 pipelined->body);
    } else if (const auto* prefetch = stmt.as<Prefetch>()) {
      line(fmt::format("prefetch({}) if {}", region(prefetch->source), text(prefetch->condition)));
    } else if (const auto* set = stmt.as<SetLayout>()) {
      if (set->fragment) line(fmt::format("layout {} by {}", name(set->buffer), describe(*set->fragment)));
      if (set->memory) {
        line(fmt::format("layout {}[{}] at {}", name(set->buffer), list(set->memory->axes), text(set->memory->offset)));
      }
    } else if (const auto* align = stmt.as<AlignStorage>()) {
      line(fmt::format("align {} to {}", name(align->buffer), align->bytes));
    } else if (const auto* realize = stmt.as<BlockRealize>()) {
      print_block(*realize);
    } else {
      ir::Printer::print(stmt);
    }
  }

 private:
  /// A whole buffer is its name. Otherwise each axis is `start` or `start :+ extent`.
  std::string region(const Region& region) const {
    if (is_whole(region)) return name(region.buffer);
    std::vector<std::string> axes;
    for (size_t axis = 0; axis < region.starts.size(); ++axis) {
      axes.push_back(text(region.starts[axis]));
      if (region.extents[axis] > 1) axes.back() += fmt::format(" :+ {}", region.extents[axis]);
    }
    return fmt::format("{}[{}]", name(region.buffer), fmt::join(axes, ", "));
  }

  void print_gemm(const Gemm& gemm) {
    std::string options;
    if (gemm.transpose_a) options += ", transpose_a";
    if (gemm.transpose_b) options += ", transpose_b";
    if (gemm.policy != WarpPolicy::Square) options += gemm.policy == WarpPolicy::FullRow ? ", full_row" : ", full_col";
    if (!is_int(gemm.clear, 0)) options += ", clear=" + text(gemm.clear);
    line(fmt::format("gemm({}, {}, {}{})", region(gemm.a), region(gemm.b), region(gemm.c), options));
  }

  void print_block(const BlockRealize& realize) {
    const Block& block = realize.block;
    names.open_scope();
    std::vector<std::string> axes;
    for (size_t axis = 0; axis < block.axes.size(); ++axis) {
      axes.push_back(fmt::format("{}{} = {}", block.axes[axis].reduces ? "reduce " : "", declare(block.axes[axis].var),
                                 text(realize.values[axis])));
    }
    line(fmt::format("block {}({}):", block.name, fmt::join(axes, ", ")));
    ++depth;
    for (const MatchBufferRegion& match : block.matches) {
      line(fmt::format("match {} = {} on axes {}", declare(match.buffer), region(match.source),
                       fmt::join(match.axes, ", ")));
    }
    for (const Region& read : block.reads) line("reads " + region(read));
    for (const Region& written : block.writes) line("writes " + region(written));
    print_body(block.body);
    --depth;
    names.close_scope();
  }
};

}  // namespace

std::string to_text(const ir::Module& module) { return Printer().text(module); }

std::string to_text(const ir::Stmt& stmt) { return Printer().text(stmt); }

ir::Listing to_listing(const ir::Module& module) { return Printer().listing(module); }

}  // namespace tw::tile

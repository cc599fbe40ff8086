#include "compiler/cpu/mentions.h"

#include "compiler/ir/traverse.h"
#include "compiler/tile/alignment.h"
#include "compiler/tile/operations.h"

namespace tw::cpu {

std::unordered_map<ir::Buffer, int> mentions_in(const ir::Stmt& stmt) {
  struct Counter : ir::Visitor {
    using Visitor::visit;
    void visit(const ir::Stmt& part) override {
      if (!part.as<tile::SetLayout>() && !part.as<tile::AlignStorage>()) Visitor::visit(part);
    }
    void visit_buffer(const ir::Buffer& buffer) override { ++counts[buffer]; }

    std::unordered_map<ir::Buffer, int> counts;
  } counter;
  counter.visit(stmt);
  return std::move(counter.counts);
}

}  // namespace tw::cpu

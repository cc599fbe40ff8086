#include "compiler/ir/traverse.h"
#include "compiler/passes/layouts.h"
#include "compiler/passes/passes.h"
#include "compiler/tile/alignment.h"

namespace tw::passes {
namespace {

ir::Buffer flattened(const ir::Buffer& buffer, const Layouts& layouts) {
  // A tensor stays itself, since it is the function's parameter.
  if (buffer->scope == ir::Scope::Global) return buffer;
  int64_t size = element_count(buffer);
  // Where one thread runs the whole block, a fragment is memory like any other tile.
  ir::Scope scope = buffer->scope == ir::Scope::Fragment ? ir::Scope::Shared : buffer->scope;
  if (const auto found = layouts.find(buffer); found != layouts.end()) {
    const tile::SetLayout& layout = found->second;
    size = layout.fragment ? layout.fragment->register_count() : layout.memory.value().size;
    if (layout.fragment) scope = ir::Scope::Local;
  }
  return ir::make_buffer(buffer->name, buffer->type, {size}, scope, buffer->span);
}

}  // namespace

ir::Launch flatten_buffers(ir::Launch launch, const Context& /*context*/) {
  const Layouts layouts = layouts_in(launch.body);
  std::unordered_map<ir::Buffer, ir::Buffer> flat;
  launch.body = rewrite_accesses(with_layouts(launch.body, {}), [&](const ir::Access& access) {
    ir::Buffer& buffer = flat[access.buffer];
    if (!buffer) buffer = flattened(access.buffer, layouts);
    const bool allocates = access.indices.size() != access.buffer->shape.size();
    return allocates ? ir::Access{buffer} : ir::Access{buffer, {offset_in(layouts, access.buffer, access.indices)}};
  });
  if (!tile::alignments_in(launch.body).empty()) launch.body = replace_buffers(launch.body, flat);
  return launch;
}

}  // namespace tw::passes

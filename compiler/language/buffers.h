#pragma once

#include "compiler/language/scalars.h"

namespace tw::language {

/// A tensor or tile. Indexing it gives an element or a RegionValue.
struct BufferValue final : DeviceValue {
  BufferValue(Interpreter& py, std::string name, ir::Type type, const std::vector<int64_t>& shape, ir::Scope scope);

  std::string type_name() const override { return "the buffer '" + buffer->name + "'"; }
  bool is_live(Interpreter& py) const override { return builder_of(py).is_live(buffer); }
  bool truth(Interpreter& py) const override;
  std::optional<Value> attribute(Interpreter& py, const std::string& name) override;
  Value item(Interpreter& py, Value index) override;
  void set_item(Interpreter& py, Value index, Value value) override;

  /// A buffer is made before the assignment that names it. The first name stays.
  void take_name(const std::string& name);

  std::shared_ptr<ir::BufferNode> buffer;
  bool is_named = false;
  Nibble nibble = Nibble::None;
  std::shared_ptr<ir::BufferNode> storage;  ///< Of a view that was declared in place of its base. It has the same name.

  ir::Buffer stored() const { return storage ? storage : buffer; }
};

/// A box in a buffer.
struct RegionValue final : DeviceValue {
  std::string type_name() const override { return "a region of '" + buffer->name + "'"; }
  bool is_live(Interpreter& py) const override;
  bool truth(Interpreter& py) const override;
  std::optional<Value> attribute(Interpreter& py, const std::string& name) override;

  ir::Buffer buffer;
  std::vector<ir::Expr> starts;
  std::vector<std::optional<int64_t>> extents;  ///< Nothing where only the device knows.
};

/// A T.alloc_var, or a T.Ref to an element. Reading its name loads it, and assigning its name stores.
struct Variable final : DeviceScalar {
  Variable(ir::Buffer buffer, std::vector<ir::Expr> indices, BufferValue* storage = nullptr)
      : buffer(std::move(buffer)), indices(std::move(indices)), storage(storage) {}

  ir::Type type() const override { return buffer->type; }
  ir::Expr read(Interpreter& py) const override { return ir::load(buffer, indices, py.here()); }
  bool is_live(Interpreter& py) const override { return builder_of(py).is_live(read(py)); }
  Value item(Interpreter& py, Value index) override;
  void set_item(Interpreter& py, Value index, Value value) override;

  void store(Interpreter& py, Value value) const;

  ir::Buffer buffer;
  std::vector<ir::Expr> indices;
  BufferValue* storage;  ///< Of a T.alloc_var; null for a T.Ref.
};

/// "global", "shared", "fragment" or "local".
std::string_view scope_name(ir::Scope scope);

std::vector<int64_t> dense_strides(const std::vector<int64_t>& shape);

/// "(64, 32)".
std::string shape_text(const std::vector<int64_t>& shape);

}  // namespace tw::language

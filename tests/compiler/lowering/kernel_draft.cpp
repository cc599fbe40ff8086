#include "tests/compiler/lowering/kernel_draft.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tw::test::draft {

int element_count(const Shape& shape) { return std::accumulate(shape.begin(), shape.end(), 1, std::multiplies()); }

std::string joined(const Texts& texts) {
  std::string all;
  for (const std::string& text : texts) all += (all.empty() ? "" : ", ") + text;
  return all;
}

std::string joined(const Shape& shape) {
  Texts texts;
  for (const int extent : shape) texts.push_back(std::to_string(extent));
  return joined(texts);
}

Type Draft::type_for(int bound, bool may_be_bool) {
  if (may_be_bool && one_in(16)) return kBool;
  const Type type = one_of({kE4m3, kE5m2, kFloat16, kFloat16, kBfloat16, kFloat32, kFloat32, kInt8, kInt32, kInt64});
  return type.most >= std::min(bound, kMost) ? type : type_for(bound);
}

void Draft::block(const std::string& header, const std::function<void()>& body) {
  line("{}:", header);
  ++depth_;
  const size_t outer = tiles_.size();
  body();
  for (; tiles_.size() > outer; tiles_.pop_back()) {
    const Tile& tile = tiles_.back();
    if (std::ranges::count(unread_, std::pair(tile.name, depth_)) > 0 || one_in(8)) write_out(tile);
  }
  --depth_;
  for (auto& [name, depth] : unread_) depth = std::min(depth, depth_);
}

void Draft::repeated(const std::string& header, const std::string& counter, int count,
                     const std::function<void()>& body) {
  const std::string outer = turn_;
  turn_ = turns_ == 1 ? counter : fmt::format("({} * {} + {})", outer, count, counter);
  turns_ *= count;
  block(header, body);
  turns_ /= count;
  turn_ = outer;
}

std::string Draft::tensor(std::string_view stem, const Shape& shape, const Type& type) {
  std::string name = fresh(stem);
  parameters_ += fmt::format("    {}: T.Tensor([{}], '{}'),\n", name, joined(shape), type.name);
  return name;
}

Tile Draft::allocate(const Shape& shape, const Type& type, Scope scope, int bound) {
  const std::string name = fresh(scope == Scope::Shared ? "s" : scope == Scope::Fragment ? "f" : "Scratch");
  const char* kind = scope == Scope::Shared ? "shared" : scope == Scope::Fragment ? "fragment" : "global";
  line("{} = T.alloc_{}([{}], '{}')", name, kind, joined(shape), type.name);
  return {name, shape, type, scope, std::max(bound, kSmall), name};
}

Tile Draft::add(const Tile& tile) {
  touch(tile);
  return tiles_.emplace_back(tile);
}

const std::string& Draft::consume(const Tile& tile) {
  // A read in an inner block may never run.
  std::erase(unread_, std::pair(tile.name, depth_));
  return tile.name;
}

void Draft::touch(const Tile& tile) { unread_.emplace_back(tile.name, depth_); }

void Draft::write_out(const Tile& tile) {
  Shape shape = tile.shape;
  Texts origin(shape.size(), "0");
  if (one_in(2)) {
    origin[0] = fmt::format("{} * {}", turn_, shape[0]);
    shape[0] *= turns_;
  } else {
    origin.insert(origin.begin(), turn_);
    shape.insert(shape.begin(), turns_);
  }
  if (awkward(3)) shape.back() += tile.shape.back() > 8 ? one_of({-3, -1, 1, 8}) : 1;
  const std::string out = tensor("Out", shape,
                                 tile.bound <= kFloat16.most && one_in(3) ? kFloat16
                                 : one_in(2)                              ? tile.type
                                                                          : type_for(tile.bound));
  line("T.copy({}, {}[{}])", consume(tile), out, joined(origin));
}

std::string Draft::text() const {
  return fmt::format("import tilelang.language as T\n\n\n@T.prim_func\ndef main(\n{}):\n{}", parameters_, body_);
}

}  // namespace tw::test::draft

#include "tests/compiler/lowering/random_launch.h"

namespace tw::test::draft {

using fmt::format;

void Launch::single_element() {
  const Tile source = pick();
  const std::string name = d_.fresh("single");
  d_.line("{} = {}", name, any_element(d_, source, {}).text);
  const Tile target = pick();
  if (target.scope == Scope::Fragment && d_.one_in(2)) {
    const Term value = fitted(mixed(d_, {name, source.bound}, {}), target.type, target.bound);
    d_.line("{} = {}", any_element(d_, target, {}).text, value.text);
  } else {
    parallel(d_, target.shape, [&](const Nest& nest) {
      const Term own = element(target, nest.vars);
      const Term sum{format("T.int32({}) + T.int32({})", own.text, name), target.bound + source.bound};
      d_.line("{} = {}", own.text, fitted(sum, target.type, target.bound).text);
    });
  }
  d_.touch(target);
}

void Launch::atomic() {
  Tile source = pick();
  const bool is_whole = d_.one_in(2);
  const bool is_shared = d_.one_in(2);
  const std::string kind = d_.one_of({"add", "add", "max", "min"});
  const int hits = kind != "add" ? 1 : (is_whole ? 1 : element_count(source.shape)) * (is_shared ? 1 : d_.turns());
  if (hits * kSmall >= kMost) return;
  source = converted(source, source.type, (kMost - kSmall) / hits);
  const int bound = source.bound * hits + kSmall;
  Type type = d_.type_for(bound);
  if (type.most < kBfloat16.most) type = kInt32;
  const Shape shape = is_whole ? source.shape : Shape{any_extent()};
  const Tile target = is_shared ? accumulator(shape, type, Scope::Shared, bound)
                                : Tile{d_.tensor("Total", shape, type), shape, type, Scope::Global, bound, ""};
  if (is_whole) {
    d_.line("T.atomic_{}({}, {})", kind, target.name, source.name);
  } else {
    parallel(d_, source.shape, [&](const Nest& nest) {
      d_.line("T.atomic_{}({}, {})", kind, any_element(d_, target, nest).text, element(source, nest.vars).text);
    });
  }
  if (is_shared) d_.add(target);
}

void Launch::by_thread() {
  const Tile source = converted(pick(), d_.type_for(kSmall), 30);
  const int count = d_.one_of({1, 2, 3, 4, 8});
  const Type type = d_.one_of({kFloat32, kInt32, kFloat16, kInt64});
  const Tile staged =
      d_.allocate(source.shape, source.type, d_.one_in(4) ? Scope::Fragment : Scope::Shared, source.bound);
  const Tile result = d_.allocate({threads_, count}, type, Scope::Shared, kFloat16.most);
  const std::string thread = d_.fresh("thread");
  const std::string own = d_.fresh("own");
  const auto for_each = [&](const std::string& statement) {
    d_.line("for m in T.{}({}):", d_.one_of({"serial", "unroll", "vectorized"}), count);
    d_.line("    {}", statement);
  };
  d_.line("T.copy({}, {})", source.name, staged.name);
  d_.line("{} = T.get_thread_binding()", thread);
  d_.line("{} = T.alloc_local([{}], '{}')", own, count, type.name);
  for_each(format("{}[m] = {}", own, any_element(d_, staged, {{thread, "m"}, {threads_, count}, ""}).text));
  if (d_.one_in(2)) {
    d_.block(format("if {} % 3 == 1", thread), [&] { d_.line("{0}[0] = {0}[{1} % {2}] + 1", own, thread, count); });
  }
  if (d_.one_in(3)) {
    d_.block(format("for m in T.serial({} % 3)", thread), [&] { d_.line("{}[m % {}] -= 1", own, count); });
  }
  if (d_.one_in(4)) {
    const std::string total = d_.tensor("Total", {3}, kInt32);
    d_.line("T.atomic_{}({}[{} % 3], {}[0])", d_.one_of({"add", "max"}), total, thread, own);
  }
  const bool has_whole_warps = threads_ % 32 == 0;
  if (has_whole_warps && d_.one_in(4)) {
    d_.line("{0}[0] = T.warp_reduce_{1}({0}[0])", own, d_.one_of({"sum", "max"}));
  } else if (has_whole_warps && !d_.one_in(3)) {
    const char* shuffle = d_.one_of({"xor", "up", "down", "sync"});
    d_.line("{0}[0] += T.shfl_{1}({0}[{2}], {3})", own, shuffle, count - 1, 1 + d_.below(16));
  }
  const auto publish = [&] {
    if (d_.one_in(3)) {
      d_.line("T.copy({}, {}[{}, :])", own, result.name, thread);
    } else {
      for_each(format("{}[{}, m] = {}[m]", result.name, thread, own));
    }
    d_.line("T.sync_threads()");
  };
  publish();
  if (d_.one_in(2)) {
    if (d_.one_in(2)) steps(1);
    for_each(format("{}[m] -= {}[({} + {}) % {}, m]", own, result.name, thread, d_.below(threads_), threads_));
    d_.line("T.sync_threads()");
    publish();
  }
  d_.add(result);
}

}  // namespace tw::test::draft

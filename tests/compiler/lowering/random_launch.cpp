#include "tests/compiler/lowering/random_launch.h"

#include <algorithm>
#include <utility>

namespace tw::test::draft {

using fmt::format;

/// No step starts once there are this many names. The host compiler and NVRTC take most of a test's time.
constexpr int kMostNames = 36;
/// How often a statement may run, over all blocks and loops.
constexpr int kMostTurns = 16;

void Launch::write(int step_count, const std::optional<Tile>& input, const std::optional<Tile>& output) {
  const int columns = output ? output->shape[0] : d_.one_of({1, 2, 2, 3});
  const int rows = !output && columns == 2 && d_.one_in(d_.is_tidy() ? 2 : 4) ? 2 : 1;
  const std::string header = format("with T.Kernel({}, {}, threads={}) as (x, y)", columns, rows, threads_);
  d_.repeated(header, rows == 1 ? "x" : "(x * 2 + y)", columns * rows, [&] {
    if (input) {
      const Tile tile = d_.allocate({input->shape[1], input->shape[2]}, input->type, d_.any_scope(), input->bound);
      d_.line("T.copy({}[(x + 1) % {}, :, :], {})", input->name, input->shape[0], d_.add(tile).name);
    }
    if (d_.is_tidy()) (this->*d_.one_of({&Launch::pipeline, &Launch::chain, &Launch::loop, &Launch::branch}))();
    steps(d_.is_tidy() ? step_count / 2 : step_count);
    if (!output) return;
    const Tile source = pick();
    parallel(d_, {output->shape[1], output->shape[2]}, [&](const Nest& nest) {
      const Term value = fitted(any_element(d_, source, nest), output->type, output->bound);
      d_.line("{}[x, i, j] = {}", output->name, value.text);
    });
  });
}

void Launch::steps(int count) {
  using Step = void (Launch::*)();
  static const std::vector<Step> kSteps = {
      &Launch::copy,      &Launch::copy_part, &Launch::overwrite,      &Launch::through_tensor, &Launch::compute,
      &Launch::compute,   &Launch::update,    &Launch::two_results,    &Launch::sum_by_hand,    &Launch::pairs,
      &Launch::product,   &Launch::product,   &Launch::reduce,         &Launch::reduce,         &Launch::reduce,
      &Launch::scan,      &Launch::reshape,   &Launch::single_element, &Launch::atomic,         &Launch::by_thread,
      &Launch::by_thread, &Launch::branch,    &Launch::loop,           &Launch::loop,           &Launch::pipeline,
      &Launch::pipeline};
  while (count-- > 0 && d_.name_count() < kMostNames) (this->*kSteps[d_.below(kSteps.size())])();
}

void Launch::inner_steps(const Tile& outer) {
  ++nesting_;
  if (d_.is_tidy()) pipeline();
  steps(d_.below(d_.is_tidy() ? 2 : 3));
  update(outer);
  --nesting_;
}

void Launch::branch() {
  if (nesting_ > 1) return update();
  const Tile outer = pick();
  d_.block("if " + any_condition(d_, {}), [&] { inner_steps(outer); });
  if (d_.one_in(2)) d_.block("else", [&] { inner_steps(outer); });
}

int Launch::any_trip_count() { return std::min(kMostTurns / d_.turns(), d_.one_of({1, 2, 3, 3, 4, 5, 6})); }

void Launch::repeat(const std::string& kind, int most, const std::function<void()>& body) {
  const std::string outer = std::exchange(counter_, d_.fresh("k"));
  std::string count = std::to_string(most);
  if (d_.awkward(3)) count = format("T.min({} + {}, {})", number_from_tensor(d_), 1 + d_.below(3), most);
  if (kind == "while") {
    const std::string done = d_.fresh("done");
    d_.line("{} = T.alloc_var('int32', init=0)", done);
    d_.repeated(format("while {} < {}", done, count), counter_, most, [&] {
      d_.line("{} = {}", counter_, done);
      d_.line("{} += 1", done);
      body();
    });
  } else {
    const std::string stages = kind == "Pipelined" ? format(", num_stages={}", d_.one_of({0, 1, 2, 2, 3, 3, 4})) : "";
    d_.repeated(format("for {} in T.{}({}{})", counter_, kind, count, stages), counter_, most, body);
  }
  counter_ = outer;
}

void Launch::loop() {
  if (nesting_ > 1) return update();
  const Tile outer = pick();
  repeat(d_.one_of({"serial", "while", "Pipelined", "Pipelined"}), any_trip_count(), [&] {
    if (d_.one_in(8)) {
      d_.block("if " + any_condition(d_, {}), [&] { d_.line("{}", d_.one_of({"break", "continue"})); });
    }
    if (!d_.one_in(3)) load(outer.shape, d_.type_for(kSmall), Scope::Shared);
    inner_steps(outer);
  });
}

}  // namespace tw::test::draft

// Builds the first winner of `tune --json` for the first GPU, writes its cubin, and prints how to launch it as JSON:
//
//     bench_build_winner KERNEL RESULTS.json CUBIN [--lines]
//
// With --lines the cubin holds its PTX, which the stand-in driver needs.

#include <fmt/format.h>
#include <fmt/os.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "runner/worker.h"
#include "tests/benchmarks/gpu/recipe_text.h"
#include "tests/benchmarks/winners.h"

namespace tw::benchmarks {
namespace {

void build_winner(const std::string& kernel, const std::string& results, const std::string& cubin, bool with_lines) {
  const std::unique_ptr<runner::Device> device = runner::open_device("cuda");
  const runner::Program program =
      device->build(compile(language::Kernel(kernel), read_winners(results).at(0),
                            {.target = device->info().target, .line_directives = with_lines}));
  fmt::output_file(cubin).print("{}", program.binary.image);

  std::vector<std::string> params;
  params.reserve(program.params.size());
  for (const tensors::Parameter& param : program.params)
    params.push_back(fmt::format(R"("{}": {})", param.spec.name, param.spec.bytes()));
  fmt::print(R"({{"steps": "{}", "param_bytes": {{{}}}}})", steps_to_text(program.recipe.steps),
             fmt::join(params, ", "));
}

}  // namespace
}  // namespace tw::benchmarks

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == tw::runner::kWorkerArgument) return tw::runner::worker_main();
  const bool with_lines = argc == 5 && argv[4] == std::string("--lines");
  if (argc != 4 && !with_lines) {
    std::fputs("usage: bench_build_winner KERNEL RESULTS.json CUBIN [--lines]\n", stderr);
    return 2;
  }
  try {
    tw::benchmarks::build_winner(argv[1], argv[2], argv[3], with_lines);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}

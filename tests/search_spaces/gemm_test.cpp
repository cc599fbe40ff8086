#include <algorithm>
#include <future>

#include "compiler/compile/compile.h"
#include "compiler/source/error.h"
#include "runner/toolchain/toolchain.h"
#include "tests/support/catch.h"
#include "tuner/job.h"

namespace tw::tuner {
namespace {

struct Assembled {
  Arguments config;
  toolchain::Binary binary;
};

/// Assembles every `stride`-th config of the shipped job that its rules allow and the chip does not prune.
std::vector<Assembled> assemble_shipped_space(const std::string& chip, uint64_t stride) {
  const Target target = parse_target(chip);
  const Job job = read_job("search-spaces/gemm.json", target);
  const language::Kernel kernel(job.kernel);
  const auto nvrtc = toolchain::open_toolchain(target);
  const Space space = Space::product(job.settings.space);
  std::vector<Assembled> all;
  uint64_t fitting = 0;
  for (uint64_t index = 0; index < space.size(); ++index) {
    const Arguments arguments = merged(job.problems.at(0), space.at(index));
    if (!std::ranges::all_of(job.settings.where, [&](const Rule& rule) { return rule.expression.holds(arguments); }))
      continue;
    try {
      const CompiledKernel compiled = compile(kernel, arguments, {target});
      if (fitting++ % stride == 0) all.push_back({space.at(index), nvrtc->build(compiled.source)});
    } catch (const Unfit& unfit) {
      if (unfit.reason() != "shared memory") throw;
    }
  }
  return all;
}

void check_uses_the_hardware(const std::vector<Assembled>& candidates, const std::string& chip) {
  const std::vector<std::string> on_warps = {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
                                             "ldmatrix.sync.aligned.m8n8.x4.trans", "cp.async.cg.shared.global",
                                             "st.global.v"};
  const std::vector<std::string> on_warpgroups = {"wgmma.mma_async", "cp.async.bulk.tensor.2d.shared", "stmatrix",
                                                  "cp.async.bulk.tensor.2d.global"};
  for (const auto& [config, binary] : candidates) {
    INFO(chip << ": " << describe(config));
    CHECK(binary.ptx.find(".target " + chip) != std::string::npos);
    CHECK_THAT(binary.log, !HasText("Potential Performance Loss"));
    for (const std::string& part : chip == "sm_90a" ? on_warpgroups : on_warps) {
      INFO(part);
      CHECK(binary.ptx.find(part) != std::string::npos);
    }
    CHECK(binary.image.starts_with("\177ELF"));
    CHECK(binary.resources.registers >= 64);
    if (config.at("block_M") == Literal{int64_t{128}} && config.at("block_N") == Literal{int64_t{128}}) {
      CHECK(binary.resources.spill_bytes == 0);
      CHECK(binary.resources.stack_bytes == 0);
    }
  }
}

TEST_CASE("every unpruned candidate of the shipped GEMM assembles for sm_80 and sm_90a, to tensor-core code") {
  auto ampere = std::async(std::launch::async, assemble_shipped_space, "sm_80", 1);
  const std::vector<Assembled> hopper = assemble_shipped_space("sm_90a", 1);
  // Of 72, the three tiles of 320 rows and columns or more have no room for the two rings that are 384 deep.
  CHECK(hopper.size() == 72 - 3 * 2 * 2);
  check_uses_the_hardware(hopper, "sm_90a");
  const std::vector<Assembled> fewer = ampere.get();
  // Four stages of 128 x 64 and 64 x 256 tiles, either way round and at two unroll factors, need 192 KiB.
  CHECK(fewer.size() == 80);
  check_uses_the_hardware(fewer, "sm_80");
}

TEST_CASE("a sample of the shipped GEMM's candidates assembles for the other chips") {
  const std::string chip = GENERATE("sm_86", "sm_89", "sm_100", "sm_120");
  const std::vector<Assembled> sample = assemble_shipped_space(chip, 17);
  CHECK(sample.size() >= 4);
  check_uses_the_hardware(sample, chip);
}

}  // namespace
}  // namespace tw::tuner

#pragma once

#include <fmt/core.h>

#include <random>

#include "runner/bench.h"

// Instructions with answers worked out from the manual. Here they test the emulator. In tests/gpu a GPU runs them too,
// on many more operands.
namespace tw::test {

/// The operands are `a`, `b` and `c` and the result is `d`, in 32 bits. Those of 16 bits start with `h`, and those of
/// 64 with `l`. `lane` is the lane, and the answer is that of lane 5.
struct InstructionCase {
  std::string text;
  uint64_t answer;
  std::array<uint64_t, 3> operands;
};

inline constexpr int kAnsweringLane = 5;

inline const std::vector<InstructionCase> kInstructionCases = {
    {"mul.hi.s32 d, a, b", 0xFFFFFFFF, {0xFFFFFFFE, 3}},
    {"mul.hi.u32 d, a, b", 2, {0xFFFFFFFE, 3}},
    {"mul.hi.u64 ld, la, lb", 0xFFFFFFFFFFFFFFFE, {~0ULL, ~0ULL}},
    {"mul.wide.s16 d, ha, hb", 0xFFFFFFFA, {0xFFFE, 3}},
    {"mad.wide.s32 ld, a, b, lc", 4, {0xFFFFFFFE, 3, 10}},
    {"add.cc.u32 d, a, b; addc.u32 d, c, 0", 8, {0xFFFFFFFF, 1, 7}},
    {"sub.cc.u32 d, a, b; subc.u32 d, c, 0", 6, {0, 1, 7}},
    {"mad.lo.cc.u32 d, a, b, c; madc.hi.u32 d, a, b, 0", 2, {0xFFFFFFFF, 2, 2}},
    {"or.b32 b, b, 2; and.b32 b, b, -2; div.s32 d, a, b", 0xFFFFFFFD, {0xFFFFFFF9, 2}},
    {"or.b32 b, b, 2; and.b32 b, b, -2; rem.s32 d, a, b", 0xFFFFFFFF, {0xFFFFFFF9, 2}},
    {"min.s16 hd, ha, hb", 0x8000, {0x8000, 1}},
    {"max.u32 d, a, b", 0x80000000, {0x80000000, 1}},
    {"abs.s32 d, a", 5, {0xFFFFFFFB}},
    {"shl.b32 d, a, b", 0, {1, 32}},
    {"shr.s32 d, a, b", 0xFFFFFFFF, {0x80000000, 99}},
    {"shr.u16 hd, ha, b", 1, {0x18000, 15}},
    {"shf.l.wrap.b32 d, a, b, c", 0x23456789, {0x9ABCDEF0, 0x12345678, 36}},
    {"shf.r.clamp.b32 d, a, b, c", 0x12345678, {0x9ABCDEF0, 0x12345678, 36}},
    {"bfe.s32 d, a, b, c", 0xFFFFFFFA, {0x00000A00, 8, 4}},
    {"bfe.u32 d, a, b, c", 0xF, {0xF0000000, 28, 8}},
    {"bfi.b32 d, a, b, c, 8", 0xFFFFF12F, {0x312, 0xFFFFFFFF, 4}},
    {"bfind.s32 d, a", 3, {0xFFFFFFF0}},
    {"bfind.shiftamt.u32 d, a", 23, {0x100}},
    {"brev.b32 d, a", 0xC0000000, {3}},
    {"clz.b64 d, la", 55, {0x100}},
    {"popc.b32 d, a", 4, {0xFF000000F0}},
    {"prmt.b32 d, a, b, c", 0xFF881144, {0x44332211, 0x88776655, 0xF703}},
    {"lop3.b32 d, a, b, c, 0xE8", 0b11101000, {0b11110000, 0b11001100, 0b10101010}},
    {"dp2a.hi.s32.u32 d, a, b, c", 0xFFFFFF11, {0x0002FFFF, 0x03FF0000, 10}},
    {"dp4a.s32.u32 d, a, b, c", 0xFFFFFF11, {0x000002FF, 0x000003FF, 10}},
    {"setp.lt.s32 p|q, a, b; selp.b32 d, 1, 2, q", 2, {0xFFFFFFFF, 0}},
    {"setp.eq.b32 q, c, 0; setp.lo.and.u32 p, a, b, !q; selp.b32 d, 1, 2, p", 1, {1, 0xFFFFFFFF, 1}},
    {"setp.neu.f32 p, a, b; selp.b32 d, 1, 2, p", 1, {0x7FC00000, 0x7FC00000}},
    {"setp.ne.f32 p, a, b; selp.b32 d, 1, 2, p", 2, {0x7FC00000, 0}},
    {"set.gt.f16x2.f16x2 d, a, b", 0x3C000000, {0x40003C00, 0x3C004000}},
    {"add.rn.f32 d, a, b", 0x3F800000, {0x3F800000, 0x33800000}},
    {"add.rp.f32 d, a, b", 0x3F800001, {0x3F800000, 0x00000001}},
    {"add.rz.f32 d, a, b", 0x7F7FFFFF, {0x7F7FFFFF, 0x7F7FFFFF}},
    {"mul.ftz.f32 d, a, b", 0x80000000, {0x80800000, 0x3F000000}},
    {"fma.rn.f32 d, a, b, c", 0x28800000, {0x3F800001, 0x3F800001, 0xBF800002}},
    {"fma.rm.f32 d, a, b, c", 0x3F7FFFFF, {0x3F800000, 0x3F800000, 0x80000001}},
    {"add.sat.f32 d, a, b", 0x3F800000, {0x3F800000, 0x3F800000}},
    {"div.rn.f32 d, a, b", 0x3EAAAAAB, {0x3F800000, 0x40400000}},
    {"sqrt.rn.f32 d, a", 0x7FFFFFFF, {0xBF800000}},
    {"min.f32 d, a, b", 0x80000000, {0, 0x80000000}},
    {"max.f32 d, a, b", 0x3F800000, {0x7FC00000, 0x3F800000}},
    {"max.NaN.f32 d, a, b", 0x7FFFFFFF, {0x7FC00000, 0x3F800000}},
    {"add.rn.f16x2 d, a, b", 0x7C006800, {0x7BFF6800, 0x4C003C00}},
    {"fma.rn.bf16x2 d, a, b, c", 0x40E0C000, {0x40004000, 0x4040BF80, 0x3F800000}},
    {"fma.rn.relu.f16 hd, ha, hb, hc", 0, {0x4000, 0xC000, 0x3C00}},
    {"cvt.rn.f16.f32 hd, a", 0x0002, {0x33C00000}},
    {"cvt.rn.f16.f32 hd, a", 0x7C00, {0x477FF000}},
    {"cvt.rz.f16.f32 hd, a", 0x7BFF, {0x4F000000}},
    {"cvt.rn.bf16x2.f32 d, a, b", 0x3F803F82, {0x3F808000, 0x3F818000}},
    {"cvt.f32.f16 d, ha", 0x33800000, {0x0001}},
    {"cvt.rna.tf32.f32 d, a", 0x3F802000, {0x3F801000}},
    {"cvt.rn.satfinite.e4m3x2.f32 hd, a, b", 0x7EB8, {0x7F800000, 0xBF800000}},
    {"cvt.rn.satfinite.e5m2x2.f32 hd, a, b", 0x7B01, {0x4F000000, 0x37800000}},
    {"cvt.rn.f16x2.e4m3x2 d, ha", 0x5F001800, {0x7E01}},
    {"cvt.rzi.s32.f32 d, a", 0x80000000, {0xFF800000}},
    {"cvt.rni.s32.f32 d, a", 2, {0x40200000}},
    {"cvt.rzi.u16.f32 hd, a", 0, {0x7FC00000}},
    {"cvt.rmi.f32.f32 d, a", 0xC0000000, {0xBFC00000}},
    {"cvt.rn.f32.s64 d, la", 0x5E800001, {0x4000004000000001}},
    {"cvt.rn.f32.f64 d, la", 0x3DCCCCCD, {0x3FB999999999999A}},
    {"cvt.s64.s8 ld, ha", 0xFFFFFFFFFFFFFF80, {0x180}},
    {"cvt.sat.s8.s32 d, a", 0xFFFFFF80, {0xFFFFF000}},
    {"mov.b32 {hb, hc}, a; mov.b32 d, {hc, hb}", 0x56781234, {0x12345678}},
    {"shfl.sync.bfly.b32 d, lane, b, 31, -1", 21, {0, 16}},
    {"shfl.sync.up.b32 d, lane, 2, 0x1C00, -1", 5, {}},
    {"shfl.sync.down.b32 d, lane, 2, 0x1C1F, -1", 7, {}},
    {"shfl.sync.idx.b32 d, lane, b, 0x1C1F, -1", 6, {0, 10}},
    {"setp.lt.u32 p, lane, 3; vote.sync.ballot.b32 d, !p, -1", 0xFFFFFFF8, {}},
    {"redux.sync.add.u32 d, lane, -1", 496, {}},
    {"setp.lt.u32 p, lane, 3; bar.red.popc.u32 d, 0, p", 3, {}},
};

/// What each lane gets from each case. The other lanes' operands are random, and often at the edges of their types.
inline std::vector<uint64_t> run_instruction_cases(const runner::Device& device, unsigned seed) {
  std::string source =
      "extern \"C\" __global__ void k(const long long* x, long long* y) { x += 3 * threadIdx.x, y += threadIdx.x;\n";
  std::mt19937_64 random(seed);
  constexpr std::array<uint64_t, 8> kEdges = {0, 1, 32, ~0ULL, 0x80000000, 0x7F800000, 0x3F803C00, 0x00800000};
  std::vector<uint64_t> operands;
  for (const InstructionCase& which : kInstructionCases) {
    source += fmt::format(
        "asm volatile(\"{{ .reg .b16 ha, hb, hc, hd; .reg .b32 a, b, c, d, lane; .reg .b64 la, lb, lc, ld; .reg .pred "
        "p, q;"
        "mov.b64 la, %1; mov.b64 lb, %2; mov.b64 lc, %3; cvt.u32.u64 a, la; cvt.u32.u64 b, lb; cvt.u32.u64 c, lc;"
        "cvt.u16.u32 ha, a; cvt.u16.u32 hb, b; cvt.u16.u32 hc, c; mov.u32 lane, %%laneid;"
        "mov.b16 hd, 0; mov.b32 d, 0; mov.b64 ld, 0; {};"
        "cvt.u64.u16 la, hd; cvt.u64.u32 lb, d; or.b64 la, la, lb; or.b64 %0, ld, la; }}\""
        ": \"=l\"(*y) : \"l\"(x[0]), \"l\"(x[1]), \"l\"(x[2])); x += 96, y += 32;\n",
        which.text);
    for (int n = 0; n < 96; ++n) {
      const uint64_t any = random() % 4 == 0 ? kEdges[random() % kEdges.size()] : random() >> random() % 2 * 58;
      operands.push_back(n / 3 == kAnsweringLane ? which.operands[n % 3] : any);
    }
  }
  std::vector<uint64_t> results(operands.size() / 3);
  const auto view = [](const char* name, std::vector<uint64_t>& values) {
    return tensors::TensorView{{name, ir::kInt64, {std::ssize(values)}}, reinterpret_cast<std::byte*>(values.data())};
  };
  const std::vector<tensors::TensorView> views = {view("x", operands), view("y", results)};
  const runner::Program program{
      .binary = toolchain::open_toolchain(device.info().target)->build(source + "}"),
      .recipe = {{{"k", 1, 32}}},
      .params = {{views[0].spec, tensors::Role::Input}, {views[1].spec, tensors::Role::Output}}};
  const runner::Outcome outcome = run_once(device, program, views, 20);
  if (!outcome.ok()) throw std::runtime_error(outcome.message);
  return results;
}

}  // namespace tw::test

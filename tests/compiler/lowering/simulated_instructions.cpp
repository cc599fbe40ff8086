#include "tests/compiler/lowering/simulated_instructions.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace tw::test {
namespace {

void require(bool holds, const char* fault) {
  if (!holds) throw std::runtime_error(fault);
}

/// Element `j` of a 32-bit register of the mma's input type.
double input_element(const Instruction& mma, uint32_t bits, int j) {
  if (mma.has(".tf32")) return std::bit_cast<float>(bits & 0xFFFFE000);
  if (mma.has(".s8")) return static_cast<int8_t>(bits >> 8 * j);
  return ir::decode_narrow_float(mma.has(".bf16") ? ir::kBFloat16 : ir::kFloat16, bits >> 16 * j);
}

}  // namespace

Instruction::Instruction(std::string_view text, void* const* numbered_operands) {
  const auto operand_at = [&](size_t at) { return numbered_operands[std::strtol(&text[at + 1], nullptr, 10)]; };
  // The one form of predicate that we know is `setp.ne.b32 p, %n, 0; @p`.
  if (const size_t predicated = text.find(", 0; @p "); predicated != std::string_view::npos) {
    enabled = *static_cast<const int*>(operand_at(text.find("setp.ne.b32 p, %") + 15)) != 0;
    text.remove_prefix(predicated + 8);
  }
  opcode = text.substr(0, text.find_first_of(" ;"));
  for (size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 1))
    operands.push_back(operand_at(at));
}

void run_cvt(const Instruction& cvt) {
  const ir::Type narrow = cvt.has("bf16") ? ir::kBFloat16 : ir::kFloat16;
  if (cvt.is("cvt.f32")) {
    cvt.operand<float>(0) = static_cast<float>(ir::decode_narrow_float(narrow, cvt.operand<uint16_t>(1)));
    return;
  }
  const uint16_t first = ir::encode_narrow_float(narrow, cvt.operand<float>(1));
  if (cvt.has("x2")) {
    cvt.operand<uint32_t>(0) = uint32_t{first} << 16 | ir::encode_narrow_float(narrow, cvt.operand<float>(2));
  } else {
    cvt.operand<uint16_t>(0) = first;
  }
}

void run_ldmatrix(const Warp& warp, std::span<const char> shared) {
  const size_t matrices = warp[0]->has(".x4") ? 4 : 2;
  const bool transposes = warp[0]->has(".trans");
  for (size_t matrix = 0; matrix < matrices; ++matrix) {
    std::array<std::array<uint16_t, 8>, 8> rows{};
    for (size_t row = 0; row < 8; ++row) {
      const auto address = warp[8 * matrix + row]->operand<uint32_t>(matrices);
      require(address % 16 == 0 && address + size_t{16} <= shared.size(),
              "ldmatrix: misaligned or outside shared memory");
      std::memcpy(&rows[row], &shared[address], 16);
    }
    for (size_t lane = 0; lane < 32; ++lane) {
      const auto element = [&](size_t j) -> uint32_t {
        return transposes ? rows[lane % 4 * 2 + j][lane / 4] : rows[lane / 4][lane % 4 * 2 + j];
      };
      warp[lane]->operand<uint32_t>(matrix) = element(1) << 16 | element(0);
    }
  }
}

void run_mma(const Warp& warp) {
  const Instruction& form = *warp[0];
  const int per_register = form.has("m16n8k8.") ? 1 : form.has("m16n8k16.") ? 2 : 4;
  const int sums = form.has("col.f16") ? 2 : 4;
  double a[16][32];
  double b[32][8];
  for (int lane = 0; lane < 32; ++lane) {
    for (int r = 0; r < 4; ++r) {
      for (int j = 0; j < per_register; ++j) {
        const int k = lane % 4 * per_register + j;
        a[lane / 4 + r % 2 * 8][k + r / 2 * 4 * per_register] =
            input_element(form, warp[lane]->operand<uint32_t>(sums + r), j);
        if (r < 2)
          b[k + r * 4 * per_register][lane / 4] = input_element(form, warp[lane]->operand<uint32_t>(sums + 4 + r), j);
      }
    }
  }
  const bool on_integers = form.has("col.s32");
  for (int lane = 0; lane < 32; ++lane) {
    const Instruction& own = *warp[lane];
    for (int i = 0; i < 4; ++i) {
      double sum = 0;
      for (int k = 0; k < 8 * per_register; ++k) sum += a[lane / 4 + i / 2 * 8][k] * b[k][lane % 4 * 2 + i % 2];
      if (sums == 2) {
        sum += ir::decode_narrow_float(ir::kFloat16, (&own.operand<uint16_t>(8 + i / 2))[i % 2]);
        (&own.operand<uint16_t>(i / 2))[i % 2] = ir::encode_narrow_float(ir::kFloat16, sum);
      } else if (on_integers) {
        own.operand<int32_t>(i) = own.operand<int32_t>(10 + i) + static_cast<int32_t>(sum);
      } else {
        own.operand<float>(i) = static_cast<float>(own.operand<float>(10 + i) + sum);
      }
    }
  }
}

void AsyncCopies::run(const Instruction& instruction, std::span<char> shared,
                      const std::vector<tensors::TensorView>& tensors) {
  if (instruction.is("cp.async.commit_group")) {
    groups_.emplace_back();
  } else if (instruction.is("cp.async.wait_group")) {
    for (; std::ssize(groups_) - 1 > instruction.operand<int>(0); groups_.erase(groups_.begin())) {
      for (const Copy& copy : groups_[0]) std::ranges::copy(copy.bytes, copy.to);
    }
  } else if (instruction.enabled) {
    const auto to = instruction.operand<uint32_t>(0);
    const auto* from = instruction.operand<const std::byte*>(1);
    const size_t size = instruction.operand<int>(2);
    require(to % size == 0 && reinterpret_cast<uintptr_t>(from) % size == 0, "cp.async: misaligned");
    require(to + size <= shared.size(), "cp.async: outside shared memory");
    require(std::ranges::any_of(tensors,
                                [&](const auto& tensor) {
                                  return from >= tensor.data && from + size <= tensor.data + tensor.spec.bytes();
                                }),
            "cp.async: outside every tensor");
    Copy copy{&shared[to], std::vector<char>(size)};
    std::memcpy(copy.bytes.data(), from, instruction.operand<int>(3));
    std::memset(copy.to, 0xFF, size);
    groups_.back().push_back(std::move(copy));
  }
}

}  // namespace tw::test

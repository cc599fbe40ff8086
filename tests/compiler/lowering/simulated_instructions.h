#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "runner/tensors/tensor.h"

// PTX instructions, written from the manual with none of the compiler's layout code.
namespace tw::test {

/// One thread's `asm` statement: its opcode, and its operands in the order in which the text names them.
struct Instruction {
  Instruction() = default;
  Instruction(std::string_view text, void* const* numbered_operands);

  bool is(std::string_view prefix) const { return opcode.starts_with(prefix); }
  bool has(std::string_view part) const { return opcode.find(part) != std::string_view::npos; }
  template <class T>
  T& operand(size_t position) const {
    return *static_cast<T*>(operands.at(position));
  }

  std::string_view opcode;
  std::vector<void*> operands;
  bool enabled = true;
};

using Warp = std::array<const Instruction*, 32>;

void run_cvt(const Instruction& cvt);
void run_ldmatrix(const Warp& warp, std::span<const char> shared);
void run_mma(const Warp& warp);

/// One thread's cp.async groups.
class AsyncCopies {
 public:
  void run(const Instruction& instruction, std::span<char> shared, const std::vector<tensors::TensorView>& tensors);

 private:
  struct Copy {
    char* to;
    std::vector<char> bytes;
  };

  std::vector<std::vector<Copy>> groups_{1};  ///< The last is open.
};

}  // namespace tw::test

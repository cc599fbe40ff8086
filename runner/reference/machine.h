#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "runner/reference/interpreter.h"
#include "runner/reference/program.h"
#include "runner/reference/rounding.h"

namespace tw::reference {

/// A scalar. Its type says which half holds it.
struct Value {
  int64_t integer = 0;
  double real = 0;
};

/// The memory of a buffer slot.
struct Storage {
  ir::Type type;
  std::byte* data = nullptr;
  int64_t thread_stride = 0;  ///< In bytes; 0 unless every thread has its own copy.
  std::optional<tensors::Tensor> tile;
  std::vector<bool> is_written;  ///< Empty unless writes are tracked.
  std::vector<int64_t> written;
};

/// The state of the block that is running, and the meaning of terms in it.
class Machine {
 public:
  /// `tensors` may be empty if none will be touched.
  Machine(const Program& program, const std::vector<tensors::TensorView>& tensors, Options options);

  const BufferSlot& slot(int buffer) const { return program_.buffers[buffer]; }
  const Storage& storage(int buffer) const { return storage_[buffer]; }
  Rounding& rounding() { return rounding_; }
  int64_t work() const { return work_; }

  /// Binds the block's and the threads' indices, and switches to thread 0.
  void start_block(const Grid& grid, int64_t block);
  void switch_to_thread(int64_t thread) {
    thread_ = thread;
    frame_ = variables_.data() + thread * program_.variable_count;
  }
  Value& variable(int slot) { return frame_[slot]; }

  /// Poisons the buffer; of a local one, the current thread's copy.
  void allocate(int buffer);

  /// Notes the first assert that fails, and throws Error unless the run passes over them.
  void trap(const Step& step);
  const std::optional<ir::Trap>& failed_assert() const { return failed_assert_; }
  const Line& line(const Step& print) const { return program_.lines[print.slot]; }
  void print(const Step& step);

  /// Counts work, and throws Error at `span` if time is up.
  void spend(int64_t work, const Span& span) {
    work_ += work;
    if (work_ >= next_look_) look_at_clock(span);
  }

  int64_t integer(const Term& term) {
    if (term.op == ir::Op::Var) return frame_[term.slot].integer;
    return term.op == ir::Op::Int ? term.integer : compute_integer(term);
  }
  double real(const Term& term);
  Value value(const Term& term) { return term.type.is_float() ? Value{.real = real(term)} : Value{integer(term)}; }

  /// The row-major index of the element that a load names. Nothing if it is outside a tensor; Error if outside a tile.
  std::optional<int64_t> locate(const Term& load);
  void store(int buffer, int64_t index, Value value);
  /// The bits of a term's value. Those of a NaN that is only moved or reinterpreted stay as they are.
  uint64_t bits(const Term& term);
  void store_bits(int buffer, int64_t index, uint64_t bits);

  std::byte* address(int buffer, int64_t index) const {
    const Storage& storage = storage_[buffer];
    return storage.data + thread_ * storage.thread_stride + index * storage.type.bytes();
  }
  /// The address of `count` elements that the caller is about to write.
  std::byte* address_to_write(int buffer, int64_t index, int64_t count);

 private:
  int64_t compute_integer(const Term& term);
  int64_t compare(const Term& term);
  Value special(const Term& term);
  double cast_to_real(const Term& term);
  [[noreturn]] void fail_outside(const Term& load);
  void look_at_clock(const Span& span);

  const Program& program_;
  Limits limits_;
  bool passes_asserts_;
  std::function<void(const std::string&)> print_;
  std::optional<ir::Trap> failed_assert_;
  Rounding rounding_;
  std::vector<Storage> storage_;
  std::vector<Value> variables_;  ///< A frame for each thread.
  Value* frame_ = nullptr;
  int64_t threads_ = 1;
  int64_t thread_ = 0;
  int64_t work_ = 0;
  int64_t next_look_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tw::reference

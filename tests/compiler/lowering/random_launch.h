#pragma once

#include <optional>

#include "tests/compiler/lowering/random_terms.h"

namespace tw::test::draft {

/// Writes one launch of a random kernel. Each step leaves a new tile or changes an old one.
class Launch {
 public:
  explicit Launch(Draft& draft)
      : d_(draft), threads_(d_.is_tidy() ? d_.one_of({128, 128, 256}) : d_.one_of({32, 48, 64, 96, 128, 192, 256})) {}

  /// It starts from `input` and fills `output`, where those are given.
  void write(int step_count, const std::optional<Tile>& input, const std::optional<Tile>& output);

 private:
  // Sizes, and the tiles that steps start from: random_sources.cpp.
  int most_elements() const;
  int any_extent();
  int matrix_extent();
  int extent_beside(int other);
  Shape any_shape();
  Shape any_matrix();
  /// Most often the newest tile, so that steps form chains.
  Tile pick();
  /// A tile from a new tensor, which may be ragged, and of which each turn reads another part.
  Tile load(const Shape& shape, const Type& type, Scope scope);
  void load_into(const Tile& tile);
  /// The tile, or a copy of it, that has the type and no value past `most`.
  Tile converted(const Tile& tile, const Type& type, int most);
  /// A tile that starts with small values, and has room for values up to `bound`.
  Tile accumulator(const Shape& shape, const Type& type, Scope scope, int bound);

  // Copies, elementwise loops, reductions and views: random_tile_steps.cpp.
  void copy();
  void copy_part();
  /// Gives an old tile new contents, which another tile may then take over.
  void overwrite();
  /// Other threads read what some have just written to a tensor.
  void through_tensor();
  /// One loop fills a new tile and changes an old one.
  void two_results();
  /// Each iteration mixes two elements of a row in place, as a rotary embedding does.
  void pairs();
  /// Sums along an axis with a serial loop, inside T.Parallel or around it.
  void sum_by_hand();
  /// A new tile, of the shape of an old one, or that transposed or with another axis.
  void compute();
  void update();
  void update(const Tile& tile);
  void reduce();
  void scan();
  void reshape();
  void reshape(const Tile& source);

  // What single threads do: random_thread_steps.cpp.
  /// Reads an element outside T.Parallel, and writes one if the tile is a fragment, of which each thread has a copy.
  void single_element();
  void atomic();
  /// Each thread fills a local array, trades values with others, and leaves a row of a shared tile.
  void by_thread();

  // Gemms: random_products.cpp.
  Type operand_type();
  Type sum_type(const Type& operand, int bound);
  /// Now and then it is a part of a larger tile.
  Tile load_operand(int rows, int columns, bool flipped, const Type& type);
  void gemm(const Tile& a, bool flip_a, const Tile& b, bool flip_b, const Tile& c, const std::string& clear);
  /// Multiplies an old tile, where there is one of two axes, by a new one.
  void product();
  /// A pipelined sum of products, with other work beside them.
  void pipeline();
  /// A pipelined loop that works on one product and then multiplies by it, as attention does.
  void chain();

  // The choice of steps, and control flow: random_launch.cpp.
  void steps(int count);
  /// The body of a branch or loop, whose work reaches `outer`.
  void inner_steps(const Tile& outer);
  void branch();
  int any_trip_count();
  /// A loop of `most` trips, or of a number up to that which only a tensor knows.
  void repeat(const std::string& kind, int most, const std::function<void()>& body);
  void loop();

  Draft& d_;
  const int threads_;
  int nesting_ = 0;
  std::string counter_;  ///< Of the innermost loop.
};

}  // namespace tw::test::draft

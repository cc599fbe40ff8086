#pragma once

#include "compiler/ir/stmt.h"

// What one pass of CUDA tells a later one about a piece of code, in an ir::Marked.
namespace tw::cuda {

/// Copies into shared memory that a later wait completes.
inline constexpr std::string_view kAsyncMark = "async";
/// Such copies that fill a slot for a later iteration. The pipeline's own barrier orders them.
inline constexpr std::string_view kAheadMark = "async_ahead";

/// Code for the one thread that loads tiles, which runs ahead of all the others.
inline constexpr std::string_view kProducerMark = "producer";
/// A wait for a ring's slot, its release, or its refill by a consumer.
inline constexpr std::string_view kSignalMark = "signal";
/// A warpgroup gemm that already has its wait, in a later iteration.
inline constexpr std::string_view kInFlightMark = "in_flight";
/// Code that orders its own accesses, on buffers that no other code touches.
inline constexpr std::string_view kOwnBuffersMark = "own_buffers";

/// Outermost statements that a block runs once: before its warps take their roles, and after its last tile.
inline constexpr std::string_view kSetupMark = "setup";
inline constexpr std::string_view kFinishMark = "finish";
/// The outermost statement that a persistent block runs for each place in the grid that it takes.
inline constexpr std::string_view kEachTileMark = "each_tile";
/// Code that orders a tile after the one before, which only a persistent block needs.
inline constexpr std::string_view kBetweenTilesMark = "between_tiles";
/// An access that is never made. It extends the life of a buffer that is used out of program order.
inline constexpr std::string_view kReserveMark = "reserve";

ir::Stmt marked(std::string_view mark, const ir::Stmt& body, const Span& span);
bool has_mark(const ir::Stmt& stmt, std::string_view mark);
/// Whether the statement or a part of it has the mark.
bool holds_mark(const ir::Stmt& stmt, std::string_view mark);
/// `stmt` less the parts that have one of the marks.
ir::Stmt without(const ir::Stmt& stmt, std::initializer_list<std::string_view> marks);

ir::Stmt reserve(const ir::Buffer& buffer, const Span& span);

}  // namespace tw::cuda

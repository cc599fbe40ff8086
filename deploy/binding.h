#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>

#include "deploy/contents.h"
#include "deploy/launcher.h"
#include "deploy/shelf.h"

namespace tw::deploy {

/// What tw_find_kernel was asked for.
struct Request {
  /// Throws Refusal for an empty name.
  static Request parse(const std::string& name, const std::string& model, int threads);

  std::string function;  ///< Empty for any.
  std::string path;      ///< Of the kernel's file; empty for any.
  std::string model;     ///< Empty for the processor's own.
  int threads = 0;

  /// Whether the table is of this kernel, or of an older text of it.
  bool means(const Origin& origin) const;
};

/// The tables that one reading of a file has for a request.
struct Binding {
  struct Source {
    Source(const Table& table, Keepsakes& keepsakes, tw_status own_status, size_t programs)
        : shelf(table, keepsakes), status(own_status), launchers(programs) {}

    Shelf shelf;
    tw_status status;  ///< Of an answer from it: TW_OK, TW_STALE or TW_OTHER_DEVICE.
    mutable std::vector<std::atomic<Launcher*>> launchers;  ///< For each of the bundle's programs, once it is needed.
  };

  /// `processor` may be null if the request has a model. Throws Refusal.
  Binding(std::shared_ptr<const Contents> read, const Request& request, const Processor* processor,
          Keepsakes& keepsakes);

  bool is_outdated(const Request& request) const;

  std::shared_ptr<const Contents> contents;
  std::vector<std::pair<const Origin*, bool>> freshness;  ///< Of each table of the kernel, the latest first.
  std::string device;                                     ///< As messages name it.
  std::deque<Source> sources;                             ///< In that order of their statuses.
};

/// "Some CPU, 256-bit vectors with 8 threads".
std::string describe_device(const std::string& model, int threads);

}  // namespace tw::deploy

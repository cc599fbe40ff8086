#pragma once

#include <map>
#include <mutex>
#include <tuple>

#include "deploy/kernel.h"

namespace tw::deploy {

/// What tw_catalog stands for. Any number of threads may call it. Its methods throw Refusal.
class Catalog {
 public:
  explicit Catalog(const std::string& path);

  void reload();
  /// As tw_find_kernel, with empty strings for its nulls.
  Kernel& kernel(const std::string& name, const std::string& device = {}, const std::string& model = {},
                 int threads = 0);
  /// As tw_contents.
  const char* summary();

 private:
  Readers readers_;
  std::string path_;
  std::mutex changing_;
  std::shared_ptr<const Contents> contents_;
  Keepsakes keepsakes_;
  std::map<std::tuple<std::string, std::string, std::string, int>, std::unique_ptr<Kernel>> kernels_;
};

}  // namespace tw::deploy

#pragma once

#include <set>
#include <string>

namespace tw::launch {

struct HostCpu {
  std::string model;
  std::string machine;             ///< As `uname -m` prints it.
  std::set<std::string> features;  ///< As /proc/cpuinfo spells them.
};

const HostCpu& host_cpu();

}  // namespace tw::launch
